/* The CPU's own counter as a device clock. */
#include "core/error.h"
#include "measure/clock.h"

#include <pthread.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <x86intrin.h>

#define COUNTER_NAME "tsc"

/* The fences keep the timed instructions on their own side of the read. */
static uint64_t read_counter(void) {
    _mm_lfence();
    const uint64_t count = __rdtsc();
    _mm_lfence();
    return count;
}

/* Only an invariant TSC keeps its rate while the core changes speed or sleeps. */
static int counter_is_invariant(void) {
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & 1U << 8);
}

struct reading {
    uint64_t count, ns;
};

/* Reads both clocks at once. It keeps the quickest of a few tries, in case one was interrupted. */
static struct reading read_both(void) {
    struct reading best = {0};
    uint64_t best_gap = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        const uint64_t before = read_counter();
        const uint64_t ns = convoy_monotonic_ns();
        const uint64_t gap = read_counter() - before;
        if (gap < best_gap) {
            best_gap = gap;
            best = (struct reading){.count = before + gap / 2, .ns = ns};
        }
    }
    return best;
}

static double find_counts_per_us(void) {
    const uint64_t calibration_ns = 5000000;
    if (!counter_is_invariant()) {
        return 0;
    }
    const struct reading first = read_both();
    struct reading last = first;
    while (last.ns - first.ns < calibration_ns) {
        last = read_both();
    }
    return 1000 * ticks_between(first.count, last.count) / ticks_between(first.ns, last.ns);
}

#elif defined(__aarch64__)
#define COUNTER_NAME "cntvct"

static uint64_t read_counter(void) {
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(count) : : "memory");
    return count;
}

static double find_counts_per_us(void) {
    uint64_t hertz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
    return (double)hertz / 1e6;
}

#else
#define COUNTER_NAME "none"

static uint64_t read_counter(void) {
    return 0;
}

static double find_counts_per_us(void) {
    return 0;
}
#endif

static double counts_per_us;

static convoy_status record(void *context, convoy_tick *tick) {
    (void)context;
    *tick = read_counter();
    return CONVOY_OK;
}

static convoy_status elapsed(void *context, convoy_tick from, convoy_tick to, double *us) {
    (void)context;
    *us = ticks_between(from, to) / counts_per_us;
    return CONVOY_OK;
}

static convoy_clock cpu_clock = {
    .size = sizeof cpu_clock,
    .name = COUNTER_NAME,
    .kind = CONVOY_CLOCK_DEVICE,
    .shortest_sample_us = SHORTEST_CPU_SAMPLE_US,
    .record = record,
    .elapsed = elapsed,
};

static void calibrate(void) {
    /* Some Arm counters tick at only 24 MHz. */
    const double fewest_counts_per_sample = 1000;
    counts_per_us = find_counts_per_us();
    if (counts_per_us > 0 && counts_per_us * SHORTEST_CPU_SAMPLE_US < fewest_counts_per_sample) {
        cpu_clock.shortest_sample_us = fewest_counts_per_sample / counts_per_us;
    }
}

convoy_status convoy_clock_cpu(const convoy_clock **clock) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!clock) {
        return FAIL(CONVOY_INVALID, "the place for the clock is null");
    }
    pthread_once(&once, calibrate);
    *clock = counts_per_us > 0 ? &cpu_clock : NULL;
    return *clock ? CONVOY_OK
                  : FAIL(CONVOY_UNSUPPORTED, "this CPU has no counter with a constant rate");
}
