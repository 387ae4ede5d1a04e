#include "model/compile/standalone/instructions.h"

#include "core/size.h"
#include "model/compile/embedded.h"

#define X86_SETS (ISA_BIT(ISA_AVX2) | ISA_BIT(ISA_AVX512))
#define TEXT(file) embedded_text("model/compile/standalone/texts/" file)

/* What CPUID and XGETBV must report. */
struct x86_bits {
    unsigned leaf7_ebx, leaf7_ecx, leaf7_1_eax, saved_registers;
};

/* The targets say the same as the flags in cmake/convoy-isas.cmake. */
static const struct extension {
    isa_set bit;
    const char *name, *x86_target;
    struct x86_bits bits;
} extensions[] = {
    {ISA_BIT(ISA_AVX2), "avx2", "avx2,fma", {.leaf7_ebx = 1U << 5, .saved_registers = 0x06}},
    {ISA_BIT(ISA_AVX512),
     "avx512",
     "avx512f,avx512dq,avx512bw,avx512vl,fma",
     {.leaf7_ebx = 0xC0030020, .saved_registers = 0xE6}},
    {FEATURE_AVX_VNNI, "avx_vnni", "avxvnni", {.leaf7_1_eax = 1U << 4}},
    {FEATURE_AVX512_VNNI, "avx512_vnni", "avx512vnni", {.leaf7_ecx = 1U << 11}},
    {.bit = FEATURE_NEON_DOT, .name = "neon_dot"},
};

isa_set feature_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (strcmp(name, extensions[i].name) == 0) {
            return extensions[i].bit;
        }
    }
    return 0;
}

void refuse_if(FILE *stream, const char *condition, const char *reason) {
    fprintf(stream, "\n#if %s\n#error \"%s\"\n#endif\n", condition, reason);
}

#define OTHERWISE ". For another, compile the model with another --isa."

void check_compiler(FILE *stream, isa_set needs) {
    if (needs & ~ISA_BIT(ISA_SCALAR)) {
        refuse_if(
            stream, "!defined(__GNUC__)",
            "This needs GCC or Clang. For another compiler, compile the model with --isa scalar.");
    }
    if (needs & X86_SETS) {
        refuse_if(stream, "!defined(__x86_64__) && !defined(__i386__)",
                  "This is for an x86 CPU" OTHERWISE);
    } else if (needs & FEATURE_NEON_DOT) {
        refuse_if(stream, "!defined(__aarch64__)", "This is for a 64-bit Arm CPU" OTHERWISE);
    } else if (needs & ISA_BIT(ISA_NEON)) {
        refuse_if(stream, "!defined(__ARM_FP) || __ARM_ARCH_PROFILE == 'M'",
                  "This is for an Arm CPU with NEON" OTHERWISE);
    }
}

void begin_instructions(FILE *stream, isa_set needs) {
    if (needs & X86_SETS) {
        const char *before = "\n#define CONVOY_INSTRUCTIONS \"";
        for (size_t i = 0; i < COUNT_OF(extensions); i++) {
            if (needs & extensions[i].bit && extensions[i].x86_target) {
                fprintf(stream, "%s%s", before, extensions[i].x86_target);
                before = ",";
            }
        }
        fprintf(stream, "\"\n%s", TEXT("x86_begin.h"));
    } else if (needs & ISA_BIT(ISA_NEON)) {
        fprintf(stream, "\n#define CONVOY_DOT_PRODUCTS %d\n%s", (needs & FEATURE_NEON_DOT) != 0,
                TEXT("neon_begin.h"));
    }
}

static struct x86_bits x86_bits_of(isa_set needs) {
    struct x86_bits all = {0};
    for (const struct extension *row = extensions; row < extensions + COUNT_OF(extensions); row++) {
        if (needs & row->bit) {
            all.leaf7_ebx |= row->bits.leaf7_ebx;
            all.leaf7_ecx |= row->bits.leaf7_ecx;
            all.leaf7_1_eax |= row->bits.leaf7_1_eax;
            all.saved_registers |= row->bits.saved_registers;
        }
    }
    return all;
}

void end_instructions(FILE *stream, isa_set needs) {
    if (needs & X86_SETS) {
        const struct x86_bits bits = x86_bits_of(needs);
        fprintf(stream, "\n%s\n#define CONVOY_CPU_WILL_DO convoy_cpu_has(%#xU, %#xU, %#xU, %#xU)\n",
                TEXT("x86_end.h"), bits.leaf7_ebx, bits.leaf7_ecx, bits.leaf7_1_eax,
                bits.saved_registers);
    } else {
        fprintf(stream, "\n%s",
                needs & ISA_BIT(ISA_NEON) ? TEXT("neon_end.h") : "#define CONVOY_CPU_WILL_DO 1\n");
    }
}
