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
    return convoy_isas_up_to(avx512 ? ISA_AVX512 : avx2 ? ISA_AVX2 : ISA_GENERIC);
}

#if defined(__x86_64__)

#include <cpuid.h>

struct leaf {
    unsigned eax, ebx, ecx, edx;
};

/* Every x86-64 has leaf 1 and the brand's leaves, and one with XSAVE has leaf 7. */
static struct leaf read_leaf(unsigned number) {
    struct leaf leaf;
    __cpuid_count(number, 0, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
    return leaf;
}

static isa_set detect_isas(void) {
    struct x86_registers registers = {.leaf1_ecx = read_leaf(1).ecx};
    if (registers.leaf1_ecx & LEAF1_OSXSAVE) { /* without it, XGETBV faults */
        uint32_t low;
        uint32_t high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        registers.leaf7_ebx = read_leaf(7).ebx;
        registers.xcr0 = (uint64_t)high << 32 | low;
    }
#ifdef CONVOY_EMULATE_AVX512 /* this build's avx512 kernels need only AVX2 */
    registers.leaf7_ebx |= LEAF7_AVX512_F_DQ_BW_VL;
    registers.xcr0 |= XCR0_MASKS_ZMM;
#endif
    return convoy_decode_x86(registers);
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
    return convoy_isas_up_to(ISA_NEON); /* part of every AArch64 */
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

/* Remembered because a hypervisor takes microseconds over each CPUID. */
isa_set convoy_cpu_isas(void) {
    static _Atomic isa_set detected;
    if (detected == 0) {
        detected = detect_isas();
    }
    return detected;
}

isa_set convoy_isas_up_to(enum isa ceiling) {
    return ISA_BIT(ISA_GENERIC) | ISA_BIT(ceiling) |
           (ceiling == ISA_AVX512 ? ISA_BIT(ISA_AVX2) : 0);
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
                                                 [ISA_NEON] = "neon"};
    return names[isa];
}

convoy_status convoy_read_isa(const char *name, enum isa *isa) {
    for (*isa = ISA_GENERIC; *isa < ISA_COUNT; ++*isa) {
        if (convoy_is_word(name, convoy_isa_name(*isa))) {
            return CONVOY_OK;
        }
    }
    convoy_set_error("unknown instruction set \"%s\"; valid names:", name);
    for (enum isa valid = ISA_GENERIC; valid < ISA_COUNT; valid++) {
        convoy_list_in_error(valid, convoy_isa_name(valid));
    }
    return CONVOY_INVALID;
}
