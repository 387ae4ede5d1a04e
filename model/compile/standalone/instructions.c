#include "model/compile/standalone/instructions.h"

#include "core/size.h"
#include "model/compile/embedded.h"

#define X86_SETS (ISA_BIT(ISA_AVX2) | ISA_BIT(ISA_AVX512))

/* What CPUID and XGETBV must report. */
struct x86_bits {
    unsigned leaf7_ebx, leaf7_ecx, leaf7_1_eax, saved_registers;
};

/* The targets say the same as the flags in cmake/convoy-isas.cmake. */
static const struct extension {
    isa_set bit;
    const char *name;
    const char *gcc_target, *clang_target;
    struct x86_bits bits;
} extensions[] = {
    {ISA_BIT(ISA_AVX2), "avx2", "avx2,fma", NULL, {.leaf7_ebx = 1U << 5, .saved_registers = 0x06}},
    {ISA_BIT(ISA_AVX512),
     "avx512",
     "avx512f,avx512dq,avx512bw,avx512vl,fma",
     NULL,
     {.leaf7_ebx = 0xC0030020, .saved_registers = 0xE6}},
    {FEATURE_AVX_VNNI, "avx_vnni", "avxvnni", NULL, {.leaf7_1_eax = 1U << 4}},
    {FEATURE_AVX512_VNNI, "avx512_vnni", "avx512vnni", NULL, {.leaf7_ecx = 1U << 11}},
    {FEATURE_NEON_DOT, "neon_dot", "arch=armv8.2-a+dotprod", "dotprod", {0}},
};

isa_set feature_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        if (strcmp(name, extensions[i].name) == 0) {
            return extensions[i].bit;
        }
    }
    return 0;
}

void write_architecture_check(FILE *stream, isa_set needs) {
    const char *architecture = needs & X86_SETS            ? "x86_64"
                               : needs & ISA_BIT(ISA_NEON) ? "aarch64"
                                                           : NULL;
    if (needs & (X86_SETS | ISA_BIT(ISA_NEON) | ISA_BIT(ISA_GENERIC))) {
        fputs("#if !defined(__GNUC__)\n"
              "#error \"This needs GCC or Clang. For another compiler, compile the model with "
              "--isa scalar.\"\n"
              "#endif\n",
              stream);
    }
    if (architecture) {
        fprintf(
            stream,
            "#if !defined(__%s__)\n"
            "#error \"This is for %s. For another CPU, compile the model with another --isa.\"\n"
            "#endif\n",
            architecture, architecture);
    }
}

static bool needs_target(isa_set needs) {
    return needs & (X86_SETS | FEATURE_NEON_DOT);
}

static void write_target(FILE *stream, isa_set needs, bool for_clang) {
    const char *separator = "";
    for (const struct extension *row = extensions; row < extensions + COUNT_OF(extensions); row++) {
        if (needs & row->bit) {
            fprintf(stream, "%s%s", separator,
                    for_clang && row->clang_target ? row->clang_target : row->gcc_target);
            separator = ",";
        }
    }
}

void begin_instructions(FILE *stream, isa_set needs) {
    if (needs_target(needs)) {
        fputs("\n#if defined(__clang__)\n#pragma clang attribute push(__attribute__((target(\"",
              stream);
        write_target(stream, needs, true);
        fputs("\"))), apply_to = function)\n#else\n#pragma GCC push_options\n#pragma GCC target(\"",
              stream);
        write_target(stream, needs, false);
        fputs("\")\n#endif\n", stream);
    }
}

static void write_x86_test(FILE *stream, isa_set needs) {
    struct x86_bits all = {0};
    for (const struct extension *row = extensions; row < extensions + COUNT_OF(extensions); row++) {
        if (needs & row->bit) {
            all.leaf7_ebx |= row->bits.leaf7_ebx;
            all.leaf7_ecx |= row->bits.leaf7_ecx;
            all.leaf7_1_eax |= row->bits.leaf7_1_eax;
            all.saved_registers |= row->bits.saved_registers;
        }
    }
    fprintf(stream, "%s\n#define convoy_cpu_will_do() convoy_cpu_has(%#xU, %#xU, %#xU, %#xU)\n",
            embedded_text("model/compile/standalone/texts/x86_check.h"), all.leaf7_ebx,
            all.leaf7_ecx, all.leaf7_1_eax, all.saved_registers);
}

void end_instructions(FILE *stream, isa_set needs) {
    if (!needs_target(needs)) {
        fputs("\n#define convoy_cpu_will_do() 1\n", stream);
        return;
    }
    fputs("\n#if defined(__clang__)\n#pragma clang attribute pop\n#else\n#pragma GCC "
          "pop_options\n#endif\n\n",
          stream);
    if (needs & X86_SETS) {
        write_x86_test(stream, needs);
    } else {
        fprintf(stream, "%s\n#define convoy_cpu_will_do() convoy_cpu_has_dot_products()\n",
                embedded_text("model/compile/standalone/texts/arm_check.h"));
    }
}
