/* A request with seeded data and the reference's answers, prepared once for all kernels. */
#ifndef CONVOY_DISPATCH_CHECK_CASE_H
#define CONVOY_DISPATCH_CHECK_CASE_H

#include "dispatch/check/reference.h"

struct check_data {
    struct conv_operands operands;
    double *expected;
    double largest; /* of the expected magnitudes */
};

struct check_case {
    struct conv_request request;
    uint64_t seed;
    struct check_data reals;
    struct check_data
        integers; /* so small that float sums are exact in any order; one may be NaN */
};

/* What the integers' answers are for, since an activation would round them. */
static inline struct conv_request without_activation(const struct conv_request *request) {
    struct conv_request exact = *request;
    exact.problem.epilogue.activation = (struct activation){0};
    return exact;
}

/* Fails only for lack of memory. Release the case even then. */
convoy_status convoy_case_prepare(const struct conv_request *request, uint64_t seed,
                                  struct check_case *check);
void convoy_case_release(struct check_case *check);

#endif
