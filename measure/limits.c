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

static convoy_status multiply_add(void *probe) {
    ((const struct probe *)probe)->multiply_add(ROUNDS, 1);
    return CONVOY_OK;
}

struct contestant convoy_peak_contestant(enum isa isa) {
    return (struct contestant){.work = multiply_add, .context = (void *)probes[isa]};
}

double convoy_peak_gflops(const struct race *race, const struct contestant *peak) {
    const struct probe *probe = peak->context;
    return (double)(ROUNDS * probe->flops_per_round) / convoy_race_times(race, peak).median_us /
           1000;
}

static convoy_status load(void *context) {
    const struct job *job = context;
    job->probe->load(job->values, job->count);
    return CONVOY_OK;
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
    const convoy_timing_options options = {
        .size = sizeof options, .iterations = MOST_SAMPLES, .limit_us = duration_us};
    convoy_timing timing;
    const convoy_status status = convoy_time(load, &job, &options, &timing);
    *gigabytes_per_second = (double)(count * sizeof(float)) / timing.per_call.median_us / 1000;
    convoy_release(values);
    return status;
}
