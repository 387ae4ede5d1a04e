/* Google Benchmark, for benchmarks written in C. */
#ifndef CONVOY_BENCH_SHIM_H
#define CONVOY_BENCH_SHIM_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bench_state bench_state;

/* Called several times, as the library seeks an iteration count and repeats. It must either loop
 * `while (bench_keep_running(state))` or call bench_fail. Only that loop is timed. */
typedef void bench_fn(bench_state *state, void *context);

/* Takes the --benchmark_* flags out of the arguments. For --help it calls `help` and exits. */
void bench_initialize(int *argc, char **argv, void (*help)(void));

/* Names and values are copied; `context` must outlast bench_run. */
void bench_add_context(const char *name, const char *value);
void bench_register(const char *name, bench_fn *function, void *context);

/* Every name given to bench_report or bench_report_rate must be declared before bench_run. */
void bench_declare_counter(const char *name);

/* False if the filter matched nothing, or a benchmark failed. */
bool bench_run(void);

bool bench_keep_running(bench_state *state);
void bench_fail(bench_state *state, const char *reason);

/* After the loop: a plain number, or `billions` of something per iteration as a rate per second. */
void bench_report(bench_state *state, const char *name, double value);
void bench_report_rate(bench_state *state, const char *name, double billions);

#ifdef __cplusplus
}
#endif

#endif
