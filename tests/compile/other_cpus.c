/* Code is made on one CPU and run on another. QEMU stands in for whichever is not this one. */
#include "core/size.h"
#include "dispatch/cpu.h"
#include "tests/compile/support.h"

#include <math.h>
#include <stdlib.h>

#define ARGUMENTS " compile --standalone --name net --main "
#define ON_AN_OLD_CPU "CONVOY_TUNING=off qemu-x86_64 -cpu qemu64 " COMMAND ARGUMENTS
#define HERE "CONVOY_TUNING=off convoy" ARGUMENTS
#define BUILD_FOR_ARM "aarch64-linux-gnu-gcc -O2 -Wall -Wextra -Werror -static out/*.c -lm -o net"

enum {
    DIGITS = 10
};

static const char *const models[] = {BUILTIN_MODEL, INT8_MODEL};

static void read_scores(double scores[DIGITS]) {
    const char *next = strchr(printed(), ':');
    assert_non_null(next++);
    for (size_t i = 0; i < DIGITS; i++) {
        char *end;
        scores[i] = strtod(next, &end);
        assert_ptr_not_equal(end, next);
        next = end;
    }
}

/* Against the library's naive kernels, within the bound of `convoy verify`. */
static void expect_right_scores(const char *model, const char *command) {
    double got[DIGITS], expected[DIGITS], largest = 0;
    expect_exit(0, "%s", command);
    read_scores(got);
    expect_exit(0,
                "mkdir -p linked && (cd linked && CONVOY_KERNEL=naive " COMPILE_NET
                "../%s >/dev/null && " BUILD_NET " && ./net)",
                model);
    read_scores(expected);
    for (size_t i = 0; i < DIGITS; i++) {
        largest = fmax(largest, fabs(expected[i]));
    }
    assert_true(largest > 0);
    for (size_t i = 0; i < DIGITS; i++) {
        assert_true(fabs(got[i] - expected[i]) <= 1e-5 + 1e-4 * largest);
    }
}

static void neon_code_made_here_runs_on_arm(void **state) {
    (void)state;
    if (!have("qemu-aarch64") || !have("aarch64-linux-gnu-gcc")) {
        skip();
    }
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        expect_exit(0, HERE "%s --isa neon --output-dir out && " BUILD_FOR_ARM, models[i]);
        expect_right_scores(models[i], "qemu-aarch64 -cpu cortex-a53 ./net");
    }
    expect_exit(0, HERE INT8_MODEL " --isa neon+dot --output-dir out && " BUILD_FOR_ARM);
    expect_right_scores(INT8_MODEL, "qemu-aarch64 -cpu cortex-a76 ./net");
    expect_exit(1, "qemu-aarch64 -cpu cortex-a53 ./net");
}

static void a_cpu_without_avx_makes_code_for_those_with_it(void **state) {
    (void)state;
    const char *isas[4];
    const size_t count = usable_isas(isas);
    if (!have("qemu-x86_64")) {
        skip();
    }
    static const char *const targets[] = {"avx2", "avx512"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        for (size_t j = 0; j < COUNT_OF(targets); j++) {
            expect_exit(0, ON_AN_OLD_CPU "%s --isa %s --output-dir out --json", models[i],
                        targets[j]);
            assert_string_equal(text_in(printed_json(), "target"), targets[j]);
            expect_exit(0, BARE_COMPILER " -O2 out/*.c -lm -o net");
            expect_exit(1, "qemu-x86_64 -cpu qemu64 ./net");
            if (j + 1 < count) {
                expect_right_scores(models[i], "./net");
            }
        }
    }
}

static void code_for_a_foreign_cpu_is_the_same_on_every_host(void **state) {
    (void)state;
    if (!have("qemu-x86_64")) {
        skip();
    }
    static const char *const targets[] = {"scalar", "neon+dot"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        for (size_t j = 0; j < COUNT_OF(targets); j++) {
            expect_exit(0, ON_AN_OLD_CPU "%s --isa %s --output-dir there", models[i], targets[j]);
            expect_exit(0, "convoy" ARGUMENTS "%s --isa %s --output-dir here && diff -r here there",
                        models[i], targets[j]);
        }
    }
}

/* QEMU has neither AVX-512 nor VNNI. So an AVX2 model is marked as needing VNNI, by hand. */
static void linked_code_refuses_a_cpu_without_its_feature(void **state) {
    (void)state;
    const char *isas[4];
    if (!have("qemu-x86_64") || usable_isas(isas) < 2) {
        skip();
    }
    expect_exit(0, "rm -rf out && " COMPILE_NET INT8_MODEL " --isa avx2 && " BUILD_NET);
    expect_exit(0, "qemu-x86_64 -cpu Haswell ./net");
    expect_exit(0, "sed -i 's/(__func__, %d /(__func__, %d /' out/net.c && " BUILD_NET, ISA_AVX2,
                ISA_AVX2 | FEATURE_AVX_VNNI);
    expect_refusal("needs avx2+vnni, which this CPU lacks: compile the model with --isa avx2",
                   "qemu-x86_64 -cpu Haswell ./net");

    if (convoy_cpu_isas() & FEATURE_AVX512_VNNI) {
        expect_exit(0, COMPILE_NET INT8_MODEL " && " BUILD_NET " && ./net");
        expect_refusal("needs avx512+vnni", "qemu-x86_64 -cpu Haswell ./net");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neon_code_made_here_runs_on_arm),
        cmocka_unit_test(a_cpu_without_avx_makes_code_for_those_with_it),
        cmocka_unit_test(code_for_a_foreign_cpu_is_the_same_on_every_host),
        cmocka_unit_test(linked_code_refuses_a_cpu_without_its_feature),
    };
    return run_in_scratch_folder(tests);
}
