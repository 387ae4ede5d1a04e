/* A request with seeded data and the reference's answers, prepared once for all kernels. */
#ifndef CONVOY_DISPATCH_CHECK_CASE_H
#define CONVOY_DISPATCH_CHECK_CASE_H

#include "dispatch/check/reference.h"

struct check_data {
    struct conv_operands operands;
    double *expected;
    double largest;   /* of the expected magnitudes */
    double *sums;     /* an 8-bit layer's, before requantisation */
    const char *name; /* of an 8-bit layer's data, for reports */
};

enum {
    MOST_SPECIAL_DATA = 3
};

struct check_case {
    struct conv_request request;
    uint64_t seed;
    struct check_data random;
    /* A float layer has integers so small that sums are exact in any order, of which one may be
     * NaN. Their answers leave out any activation, which would round them. An 8-bit layer has the
     * extremes and the ties of byte_data.h. */
    struct check_data special[MOST_SPECIAL_DATA];
    size_t special_count;
};

static inline struct conv_request without_activation(const struct conv_request *request) {
    struct conv_request exact = *request;
    exact.problem.epilogue.activation = (struct activation){0};
    return exact;
}

/* These fail only for lack of memory. Release the case even then. The shared dispatch library
 * checks nothing but plugins, and so has only the first. */
convoy_status convoy_float_case_prepare(const struct conv_request *request, uint64_t seed,
                                        struct check_case *check);
convoy_status convoy_byte_case_prepare(const struct conv_request *request, uint64_t seed,
                                       bool with_special_data, struct check_case *check);

static inline convoy_status convoy_case_prepare(const struct conv_request *request, uint64_t seed,
                                                struct check_case *check) {
    return request->problem.type == ELEMENT_INT8
               ? convoy_byte_case_prepare(request, seed, true, check)
               : convoy_float_case_prepare(request, seed, check);
}

void convoy_case_release(struct check_case *check);

#endif
