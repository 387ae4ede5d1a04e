#include "measure/limits.h"

#include "convoy/measure.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "kernels/probe/probe.h"

enum {
    ROUNDS = 10000, /* some tens of microseconds */
    MOST_SAMPLES = 2000
};

static const struct probe *const probes[ISA_COUNT] = PER_ISA(convoy_probe);

struct job {
    const struct probe *probe;
    const float *values;
    size_t count;
};

static convoy_status multiply_add(void *context) {
    const struct job *job = context;
    job->probe->multiply_add(ROUNDS, 1);
    return CONVOY_OK;
}

static convoy_status load(void *context) {
    const struct job *job = context;
    job->probe->load(job->values, job->count);
    return CONVOY_OK;
}

/* In billions a second, for work that does `amount` in each call. */
static convoy_status measure_rate(convoy_work_fn *work, struct job *job, size_t amount,
                                  double duration_us, double *rate) {
    const convoy_timing_options options = {
        .size = sizeof options, .iterations = MOST_SAMPLES, .limit_us = duration_us};
    convoy_timing timing;
    TRY(convoy_time(work, job, &options, &timing));
    *rate = (double)amount / timing.per_call.median_us / 1000;
    return CONVOY_OK;
}

convoy_status convoy_peak_gflops(enum isa isa, double duration_us, double *gflops) {
    struct job job = {.probe = probes[isa]};
    return measure_rate(multiply_add, &job, ROUNDS * job.probe->flops_per_round, duration_us,
                        gflops);
}

convoy_status convoy_peak_bandwidth(enum isa isa, size_t bytes, double duration_us,
                                    double *gigabytes_per_second) {
    const size_t count = round_up(size_max(bytes / sizeof(float), 1), PROBE_BLOCK_FLOATS);
    float *values = convoy_allocate_aligned(count, sizeof(float));
    if (!values) {
        return FAIL_OUT_OF_MEMORY();
    }
    /* Untouched pages may all map to one page of zeros, which would always be in the cache. */
    for (size_t i = 0; i < count; i += PROBE_BLOCK_FLOATS) {
        values[i] = (float)(i + 1);
    }
    struct job job = {.probe = probes[isa], .values = values, .count = count};
    const convoy_status status =
        measure_rate(load, &job, count * sizeof(float), duration_us, gigabytes_per_second);
    convoy_release(values);
    return status;
}
