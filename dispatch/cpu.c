#include "dispatch/cpu.h"

#include "core/error.h"
#include "core/text.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#define LEAF1_FMA (1U << 12)
#define LEAF1_OSXSAVE (1U << 27)
#define LEAF1_AVX (1U << 28)
#define LEAF7_AVX2 (1U << 5)
#define LEAF7_AVX512_F_DQ_BW_VL (1U << 16 | 1U << 17 | 1U << 30 | 1U << 31)
#define LEAF7_ECX_AVX512_VNNI (1U << 11)
#define LEAF7_1_EAX_AVX_VNNI (1U << 4)
#define XCR0_XMM_YMM 0x06U
#define XCR0_MASKS_ZMM 0xE0U

static bool has_all(uint64_t bits, uint64_t wanted) {
    return (bits & wanted) == wanted;
}

isa_set convoy_decode_x86(struct x86_registers registers) {
    const bool avx2 = has_all(registers.leaf1_ecx, LEAF1_OSXSAVE | LEAF1_AVX | LEAF1_FMA) &&
                      has_all(registers.leaf7_ebx, LEAF7_AVX2) &&
                      has_all(registers.xcr0, XCR0_XMM_YMM);
    const bool avx512 = avx2 && has_all(registers.leaf7_ebx, LEAF7_AVX512_F_DQ_BW_VL) &&
                        has_all(registers.xcr0, XCR0_MASKS_ZMM);
    const isa_set lacking = (registers.leaf7_1_eax & LEAF7_1_EAX_AVX_VNNI ? 0 : FEATURE_AVX_VNNI) |
                            (registers.leaf7_ecx & LEAF7_ECX_AVX512_VNNI ? 0 : FEATURE_AVX512_VNNI);
    return convoy_isas_up_to(avx512 ? ISA_AVX512 : avx2 ? ISA_AVX2 : ISA_GENERIC) & ~lacking;
}

#if defined(__x86_64__)

#include <cpuid.h>

struct leaf {
    unsigned eax, ebx, ecx, edx;
};

/* Every x86-64 has leaf 1 and the brand's leaves, and one with XSAVE has leaf 7. */
static struct leaf read_subleaf(unsigned number, unsigned subleaf) {
    struct leaf leaf;
    __cpuid_count(number, subleaf, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
    return leaf;
}

static struct leaf read_leaf(unsigned number) {
    return read_subleaf(number, 0);
}

static isa_set detect_isas(void) {
    struct x86_registers registers = {.leaf1_ecx = read_leaf(1).ecx};
    if (registers.leaf1_ecx & LEAF1_OSXSAVE) { /* without it, XGETBV faults */
        uint32_t low;
        uint32_t high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        const struct leaf leaf7 = read_leaf(7);
        registers.leaf7_ebx = leaf7.ebx;
        registers.leaf7_ecx = leaf7.ecx;
        registers.leaf7_1_eax = leaf7.eax >= 1 ? read_subleaf(7, 1).eax : 0;
        registers.xcr0 = (uint64_t)high << 32 | low;
    }
#ifdef CONVOY_EMULATE_AVX512 /* this build's avx512 and VNNI kernels need only AVX2 */
    registers.leaf7_ebx |= LEAF7_AVX512_F_DQ_BW_VL;
    registers.xcr0 |= XCR0_MASKS_ZMM;
    registers.leaf7_ecx |= LEAF7_ECX_AVX512_VNNI;
    registers.leaf7_1_eax |= LEAF7_1_EAX_AVX_VNNI;
#endif
    return convoy_decode_x86(registers);
}

/* Every AMD CPU with AVX-512 is a Zen. */
static bool detect_separate_adders(void) {
    return read_leaf(0).ebx == signature_AMD_ebx;
}

char *convoy_cpu_name(char name[CPU_NAME_BYTES]) {
    struct leaf brand[4] = {read_leaf(0x80000002), read_leaf(0x80000003), read_leaf(0x80000004)};
    /* Virtual machines often show one brand for several generations. */
    const unsigned signature = read_leaf(1).eax;
    const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
    const unsigned model = (signature >> 4 & 0xF) | (signature >> 12 & 0xF0);
    snprintf(name, CPU_NAME_BYTES, "%.48s (family %u model %u)", convoy_trim((char *)brand), family,
             model);
    return name;
}

#elif defined(__aarch64__) && defined(__linux__)

#include <sys/auxv.h>

static isa_set detect_isas(void) {
    const isa_set lacking = getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? 0 : FEATURE_NEON_DOT;
    return convoy_isas_up_to(ISA_NEON) & ~lacking; /* NEON is part of every AArch64 */
}

char *convoy_cpu_name(char name[CPU_NAME_BYTES]) {
    uint64_t id = 0;
    if (getauxval(AT_HWCAP) & HWCAP_CPUID) {
        __asm__ volatile("mrs %0, midr_el1" : "=r"(id));
    }
    snprintf(name, CPU_NAME_BYTES, "AArch64 (implementer 0x%02x part 0x%03x)",
             (unsigned)(id >> 24 & 0xFF), (unsigned)(id >> 4 & 0xFFF));
    return name;
}

#else

static isa_set detect_isas(void) {
    return convoy_isas_up_to(ISA_GENERIC);
}

char *convoy_cpu_name(char name[CPU_NAME_BYTES]) {
    snprintf(name, CPU_NAME_BYTES, "unknown CPU");
    return name;
}

#endif

#if !defined(__x86_64__)
static bool detect_separate_adders(void) {
    return false;
}
#endif

struct core convoy_cpu_core(void) {
    static _Atomic int separate_adders = -1;
    if (separate_adders < 0) {
        separate_adders = detect_separate_adders();
    }
    return (struct core){.separate_adders = separate_adders};
}

#define ISAS_OF_BUILD(suffix, isa, ...) | convoy_isas_up_to(isa)

/* Remembered because a hypervisor takes microseconds over each CPUID. */
isa_set convoy_cpu_isas(void) {
    static _Atomic isa_set detected;
    if (detected == 0) {
        detected = detect_isas() & (0 FOR_EACH_ISA(ISAS_OF_BUILD, ));
    }
    return detected;
}

isa_set convoy_isas_up_to(enum isa ceiling) {
    enum {
        GENERIC = ISA_BIT(ISA_GENERIC),
        AVX2 = GENERIC | ISA_BIT(ISA_AVX2) | FEATURE_AVX_VNNI,
        AVX512 = AVX2 | ISA_BIT(ISA_AVX512) | FEATURE_AVX512_VNNI,
        NEON = GENERIC | ISA_BIT(ISA_NEON) | FEATURE_NEON_DOT
    };
    static const isa_set under[ISA_COUNT] = {[ISA_GENERIC] = GENERIC,
                                             [ISA_AVX2] = AVX2,
                                             [ISA_AVX512] = AVX512,
                                             [ISA_NEON] = NEON,
                                             [ISA_SCALAR] = ISA_BIT(ISA_SCALAR)};
    return under[ceiling];
}

enum isa convoy_best_isa(isa_set isas) {
    enum isa best = ISA_GENERIC;
    for (enum isa isa = ISA_GENERIC; isa < ISA_COUNT; isa++) {
        best = isas & ISA_BIT(isa) ? isa : best;
    }
    return best;
}

const char *convoy_isa_name(enum isa isa) {
    static const char *const names[ISA_COUNT] = {[ISA_GENERIC] = "generic",
                                                 [ISA_AVX2] = "avx2",
                                                 [ISA_AVX512] = "avx512",
                                                 [ISA_NEON] = "neon",
                                                 [ISA_SCALAR] = "scalar"};
    return names[isa];
}

const char *convoy_target_name(isa_set isas) {
    const enum isa best = convoy_best_isa(isas);
    if (!(isas & FEATURE_BITS)) {
        return convoy_isa_name(best);
    }
    return best == ISA_NEON ? "neon+dot" : best == ISA_AVX2 ? "avx2+vnni" : "avx512+vnni";
}

convoy_status convoy_read_isa(const char *name, enum isa *isa) {
    for (*isa = ISA_GENERIC; *isa < ISA_SCALAR; ++*isa) {
        if (convoy_is_word(name, convoy_isa_name(*isa))) {
            return CONVOY_OK;
        }
    }
    convoy_set_error("unknown instruction set \"%s\"; valid names:", name);
    for (enum isa valid = ISA_GENERIC; valid < ISA_SCALAR; valid++) {
        convoy_list_in_error(valid, convoy_isa_name(valid));
    }
    return CONVOY_INVALID;
}
