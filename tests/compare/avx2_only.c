#include "bench/compare/avx2_only.h"
#include "tests/support/test.h"

#include <cpuid.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum verdict {
    RIGHT,
    WRONG,
    CANNOT_TRAP
};

static enum verdict compare_before_and_after(void) {
    unsigned eax = 0, before = 0, after = 0, ecx = 0, edx = 0;
    __get_cpuid_count(7, 0, &eax, &before, &ecx, &edx);
    if (!(before & bit_AVX512F) || hide_beyond_avx2() != 0) {
        return CANNOT_TRAP;
    }
    __cpuid_count(7, 0, eax, after, ecx, edx);
    const unsigned kept = bit_AVX2 | bit_BMI2;
    const bool hidden = !(after & (bit_AVX512F | bit_AVX512BW)) && !(ecx & bit_AVX512VNNI);
    return hidden && (after & kept) == (before & kept) && answered_questions() == 1 ? RIGHT : WRONG;
}

/* In a child, since cmocka has its own handler for faults. */
static void cpuid_loses_avx512_and_vnni_and_keeps_avx2(void **state) {
    (void)state;
    const pid_t child = fork();
    if (child == 0) {
        _exit(compare_before_and_after());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    if (WEXITSTATUS(status) == CANNOT_TRAP) {
        skip();
    }
    assert_int_equal(WEXITSTATUS(status), RIGHT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpuid_loses_avx512_and_vnni_and_keeps_avx2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
