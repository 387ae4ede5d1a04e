/* Checking one kernel on one case: for `convoy check`, the tests, and the tuner's plugins. */
#ifndef CONVOY_DISPATCH_CHECK_CHECK_H
#define CONVOY_DISPATCH_CHECK_CHECK_H

#include "dispatch/check/case.h"

enum verdict {
    CHECK_PASSED,
    CHECK_REFUSED,
    CHECK_FAILED
};

struct check_result {
    enum verdict verdict;
    double error;      /* the largest difference over the largest reference value */
    char report[1024]; /* the refusal; or kernel, shape, seed, the worst position and both values */
};

/* Runs the kernel three times, in guarded buffers placed three ways, with output and scratch full
 * of NaN. It must stay within its error bound, give the same bits on one thread as on several and,
 * if it claims to be exact, be so on integers. A plugin with tasks runs once more, as pieces.h
 * describes. An 8-bit kernel runs twice on each set of data instead, and must give exactly the
 * reference's sums and bytes. A stray access may fault.
 * The status is about the check itself, which can run out of memory. */
convoy_status convoy_check_kernel(const struct check_case *check, const struct conv_kernel *kernel,
                                  struct check_result *result);

/* The same in a child process, so that a crash or a hang is just a failure. Without a team in
 * the request, its threads' shares run one after another. */
convoy_status convoy_check_isolated(const struct check_case *check,
                                    const struct conv_kernel *kernel, struct check_result *result);

/* Marks `result` as failed, and writes its report. */
__attribute__((format(printf, 4, 5))) void convoy_check_fail(const struct check_case *check,
                                                             const struct conv_kernel *kernel,
                                                             struct check_result *result,
                                                             const char *format, ...);

#endif
