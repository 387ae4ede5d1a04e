#include "bench/probes.h"

#include "bench/shim.h"
#include "core/size.h"
#include "kernels/probe/probe.h"
#include "measure/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 10000
};

static const struct probe *const probes[ISA_COUNT] = PER_ISA(convoy_probe);

/* Most CPUs keep these in L1, L2, L3 and RAM. */
static const size_t working_sets_kib[] = {16, 256, 4096, 262144};

struct probe_case {
    const struct probe *probe;
    size_t bytes; /* to load */
};

static void time_multiply_adds(bench_state *state, void *context) {
    const struct probe *probe = ((const struct probe_case *)context)->probe;
    while (bench_keep_running(state)) {
        probe->multiply_add(ROUNDS, 1);
    }
    bench_report_rate(state, "GFLOP", 1e-9 * ROUNDS * (double)probe->flops_per_round);
}

static void time_loads(bench_state *state, void *context) {
    const struct probe_case *load = context;
    float *values = aligned_alloc(4096, load->bytes);
    if (!values) {
        bench_fail(state, "out of memory");
        return;
    }
    memset(values, 1, load->bytes);
    while (bench_keep_running(state)) {
        load->probe->load(values, load->bytes / sizeof(float));
    }
    bench_report_rate(state, "GB", 1e-9 * (double)load->bytes);
    free(values);
}

void register_probes(isa_set isas) {
    static struct probe_case multiply_adds[ISA_COUNT];
    static struct probe_case loads[ISA_COUNT][COUNT_OF(working_sets_kib)];
    bench_declare_counter("GFLOP");
    bench_declare_counter("GB");
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        if (!(isas & ISA_BIT(isa))) {
            continue;
        }
        char name[64];
        snprintf(name, sizeof name, "peak/fma/%s", convoy_isa_name(isa));
        multiply_adds[isa].probe = probes[isa];
        bench_register(name, time_multiply_adds, &multiply_adds[isa]);
        for (size_t i = 0; i < COUNT_OF(working_sets_kib); i++) {
            loads[isa][i] = (struct probe_case){probes[isa], 1024 * working_sets_kib[i]};
            snprintf(name, sizeof name, "peak/load/%s/%zuKiB", convoy_isa_name(isa),
                     working_sets_kib[i]);
            bench_register(name, time_loads, &loads[isa][i]);
        }
    }
}

/* Another thread on the same core may compete for issue slots or for the vector units, so this
 * times both. Saved results are compared by it: a change here needs a new version of their format.
 */
double measure_pace_us(enum isa isa) {
    const uint64_t start = convoy_monotonic_ns();
    for (size_t round = 0; round < 4000; round++) {
        __asm__ volatile(".rept 62; nop; .endr");
    }
    const uint64_t middle = convoy_monotonic_ns();
    probes[isa]->multiply_add(5000, 1);
    return sqrt(ticks_between(start, middle) * ticks_between(middle, convoy_monotonic_ns())) / 1000;
}
