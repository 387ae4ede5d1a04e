/* The dispatcher decides which kernel runs a convolution. In order: forced by the API, forced by
 * CONVOY_KERNEL, remembered in the tuning file, measured now, picked by rule.
 *
 * Most programs need none: a convolution or model created without one reads the CONVOY_*
 * variables itself. */
#ifndef CONVOY_DISPATCHER_H
#define CONVOY_DISPATCHER_H

#include "convoy/status.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct convoy_dispatcher convoy_dispatcher;

typedef enum convoy_measure_mode {
    CONVOY_MEASURE_NEVER = 0,   /* layers the tuning file lacks go by rule */
    CONVOY_MEASURE_UNKNOWN = 1, /* time the layers that the tuning file lacks */
    CONVOY_MEASURE_ALWAYS = 2   /* time every layer anew, even if the tuning file is "off" */
} convoy_measure_mode;

/* An exact kernel computes each output from its own window alone, and makes no rounding error on
 * small whole numbers. Winograd's are not exact. */
typedef enum convoy_accuracy {
    CONVOY_ACCURACY_UNSET = 0, /* as CONVOY_ACCURACY says, or else fast */
    CONVOY_ACCURACY_FAST = 1,  /* any kernel, except where a model would amplify rounding noise */
    CONVOY_ACCURACY_STRICT = 2 /* exact kernels only */
} convoy_accuracy;

typedef enum convoy_log_level {
    CONVOY_LOG_WARNING = 0, /* a forced kernel fell back, or the tuning file is unusable */
    CONVOY_LOG_DETAIL = 1   /* each choice and refusal; sent only when verbose */
} convoy_log_level;

/* Receives one line without its newline. `message` lasts only for the call. */
typedef void convoy_log_fn(void *context, convoy_log_level level, const char *message);

#define CONVOY_THREADS_AUTO ((size_t)-1)

/* Lends convoy the caller's own threads. It must call `task(task_context, index)` once for each
 * index below `count`, on any threads and in any order, and return when all of those have. Tasks
 * never wait for each other. Runs that overlap in time call it from their own threads at once. */
typedef void convoy_task_fn(void *task_context, size_t index);
typedef void convoy_parallel_for_fn(void *context, size_t count, convoy_task_fn *task,
                                    void *task_context);

/* Start from `{.size = sizeof(convoy_dispatcher_options)}`. A field left at zero takes its value
 * from the variable named beside it. Strings are copied. */
typedef struct convoy_dispatcher_options {
    size_t size;
    const char *kernel;      /* CONVOY_KERNEL: "winograd", "Convolution28=direct,im2col" */
    const char *isa;         /* CONVOY_ISA: a ceiling, "generic", "avx2", "avx512" or "neon" */
    size_t threads;          /* CONVOY_THREADS: a count or CONVOY_THREADS_AUTO; default 1 */
    const char *tuning_file; /* CONVOY_TUNING: a path, or "off" for rules only; default none */
    convoy_measure_mode measure;
    bool verbose;       /* CONVOY_VERBOSE */
    bool strict;        /* a forced kernel that refuses a layer is an error instead of a fallback */
    convoy_log_fn *log; /* without one, lines go to standard error, and only when verbose */
    void *log_context;
    const char *default_tuning_file; /* for when neither tuning_file nor CONVOY_TUNING is set */
    /* Runs layers on up to `threads` of the caller's threads instead of OpenMP's. The function and
     * its context must outlive every convolution and model made with this dispatcher. */
    convoy_parallel_for_fn *parallel_for;
    void *parallel_for_context;
    convoy_accuracy accuracy; /* CONVOY_ACCURACY */
} convoy_dispatcher_options;

/* Detects the CPU, reads the settings and loads the tuning file. `options` may be null.
 * Thread-safe, but one thread at a time may use the result. CONVOY_INVALID names a bad setting,
 * CONVOY_UNSUPPORTED a forced kernel that this CPU lacks; any failure leaves `*dispatcher` null. */
CONVOY_API convoy_status convoy_dispatcher_create(const convoy_dispatcher_options *options,
                                                  convoy_dispatcher **dispatcher);

/* Accepts null. The convolutions and models that it helped create do not depend on it. */
CONVOY_API void convoy_dispatcher_destroy(convoy_dispatcher *dispatcher);

/* The best instruction set that both the CPU and the ceiling allow. The text is static. */
CONVOY_API const char *convoy_dispatcher_isa(const convoy_dispatcher *dispatcher);

/* The most threads that one run may use. This and the above only read, so they are thread-safe. */
CONVOY_API size_t convoy_dispatcher_threads(const convoy_dispatcher *dispatcher);

#ifdef __cplusplus
}
#endif

#endif
