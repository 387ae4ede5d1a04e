/* Makes the CPU look like one with AVX2, but neither AVX-512 nor VNNI, to the process that asks.
 * ONNX Runtime has no switch for that. */
#ifndef CONVOY_BENCH_COMPARE_AVX2_ONLY_H
#define CONVOY_BENCH_COMPARE_AVX2_ONLY_H

#pragma GCC visibility push(default)

/* Returns 0, or an errno. It holds for this thread, and for those that it starts afterwards. */
int hide_beyond_avx2(void);

/* The CPUIDs since. Each takes microseconds, which would be unfair to a side that is being timed.
 */
unsigned long answered_questions(void);

#pragma GCC visibility pop

#endif
