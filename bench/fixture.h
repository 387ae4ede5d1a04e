/* One layer's data, and one kernel made ready to run on it. */
#ifndef CONVOY_BENCH_FIXTURE_H
#define CONVOY_BENCH_FIXTURE_H

#include "dispatch/check/reference.h"
#include "dispatch/conv.h"

struct fixture {
    struct conv_operands operands;
    void *output;
    double *expected; /* the reference's output, once a check has needed it */
    convoy_conv *conv;
    void *scratch;
};

/* Dense random data. Release the fixture even after a failure. */
convoy_status fill_fixture(struct fixture *fixture, const struct conv_problem *problem);

/* Packs for the plan, which must be for the fixture's problem, and runs once to warm the caches. */
convoy_status load_kernel(struct fixture *fixture, const struct conv_plan *plan);

/* Fails, saying where and by how much, unless that run's output is within the kernel's bound. */
convoy_status check_output(struct fixture *fixture, const struct conv_request *request);

void release_fixture(struct fixture *fixture);

#endif
