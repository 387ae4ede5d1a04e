/* What the kernel tests share. */
#ifndef CONVOY_TESTS_KERNELS_SUPPORT_H
#define CONVOY_TESTS_KERNELS_SUPPORT_H

#include "dispatch/check/check.h"
#include "dispatch/cpu.h"
#include "dispatch/kernel_list.h"
#include "dispatch/targets/targets.h"
#include "tests/support/test.h"

#include <stdlib.h>

/* The library's kernels, and then the scalar ones, which only standalone code has. Then null. */
static inline const struct conv_kernel *any_kernel_at(size_t index) {
    if (index < convoy_kernel_count()) {
        return convoy_kernel_at(index);
    }
    index -= convoy_kernel_count();
    for (size_t i = 0; i < convoy_portable_kernel_count; i++) {
        if (convoy_portable_kernels[i]->isa == ISA_SCALAR && index-- == 0) {
            return convoy_portable_kernels[i];
        }
    }
    return NULL;
}

/* An emulator gets fewer cases. */
static inline bool quick(void) {
    const char *emulator = getenv("CONVOY_TEST_EMULATOR");
    return emulator && *emulator;
}

/* Whether it runs here. CONVOY_TEST_KERNEL=PART keeps only names that contain PART. */
static inline bool is_tested(const struct conv_kernel *kernel) {
    const char *part = getenv("CONVOY_TEST_KERNEL");
    return can_run(convoy_cpu_isas() | ISA_BIT(ISA_SCALAR), kernel) &&
           (!part || strstr(kernel->name, part));
}

static inline convoy_conv_shape shape_of(const char *text) {
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse(text, &shape));
    return shape;
}

/* Prints each failure and returns how many there were. Adds to `passes`, which has an entry for
 * each of any_kernel_at, unless it is null. */
static inline size_t check_all_kernels(const struct conv_request *request, uint64_t seed,
                                       size_t *passes) {
    struct check_case check;
    assert_ok(convoy_case_prepare(request, seed, &check));
    size_t failures = 0;
    for (size_t i = 0; any_kernel_at(i); i++) {
        if (!is_tested(any_kernel_at(i)) || any_kernel_at(i)->type != request->problem.type) {
            continue;
        }
        struct check_result result;
        assert_ok(convoy_check_kernel(&check, any_kernel_at(i), &result));
        if (result.verdict == CHECK_FAILED) {
            print_error("%s\n", result.report);
            failures++;
        } else if (result.verdict == CHECK_PASSED && passes) {
            passes[i]++;
        }
    }
    convoy_case_release(&check);
    return failures;
}

#endif
