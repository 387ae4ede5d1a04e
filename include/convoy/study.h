/* Racing kernels against each other over layers, as `convoy study` does. Link convoy::study. */
#ifndef CONVOY_STUDY_H
#define CONVOY_STUDY_H

#include "convoy/conv.h"
#include "convoy/dispatcher.h"
#include "convoy/model.h"
#include "convoy/status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A study of more layers is refused before anything runs. */
#define CONVOY_STUDY_MOST_LAYERS 1000

/* One kernel on one layer. What was not measured is NaN, or null. Later releases may append
 * fields. */
typedef struct convoy_study_row {
    const char *layer;  /* its name, or else its SHAPE */
    const char *shape;  /* its SHAPE, with any fusion */
    const char *kernel; /* or the peer's name: "onednn" */
    const char *family, *isa;
    const char *failure; /* null, or why the kernel is wrong. It then has no time */
    double median_us;

    /* The baseline's time over this kernel's, so above 1 this one is faster: the median over the
     * rounds, and its 95% interval. NaN if the baseline refuses the layer or is wrong. */
    const char *baseline;
    double ratio, ratio_low, ratio_high;
    size_t rounds;

    double gflops;     /* counting the direct algorithm's 2 x multiply-adds */
    double peak_share; /* that over the FMA peak, measured in the same rounds; NaN for int8 */
    double peak_gflops;
    double executed; /* operations in one call, idle lanes included */
    double error;    /* the largest difference from the reference over its largest value */
    size_t packed_bytes, scratch_bytes;
    double pack_us;
    double cycles, instructions, cache_misses; /* per call, on one thread, if Linux gives them */

    const char *detail;  /* a peer's version, implementation and layout */
    const char *same_as; /* an earlier layer of its model that is the same, and raced for both */
    size_t layer_index;  /* counts the study's layers from 0 */
    convoy_conv_shape numbers;
    const char *fusion; /* what follows the numbers in `shape`: "residual,relu", or "" */
    size_t threads;     /* that it was allowed */
    const char *cold;   /* "none", "weights" or "all" */
} convoy_study_row;

typedef enum convoy_study_cold {
    CONVOY_COLD_NONE = 0,
    CONVOY_COLD_WEIGHTS = 1, /* they are evicted from every cache before each call */
    CONVOY_COLD_ALL = 2      /* and so are the input, the output and the scratch */
} convoy_study_cold;

/* These are called on the caller's thread. Anything but CONVOY_OK stops the study, and becomes its
 * result. A row and its text last only for the call. `done` goes from 0 to 1. */
typedef convoy_status convoy_study_row_fn(void *context, const convoy_study_row *row);
typedef convoy_status convoy_study_progress_fn(void *context, double done);

/* Start from `{.size = sizeof(convoy_study_options)}`; zero is every field's default. */
typedef struct convoy_study_options {
    size_t size;
    /* Each is a SHAPE, a sweep, a benchdnn descriptor, or the path of a model or a list file. */
    const char *const *layers;
    size_t layer_count;
    /* Each is a kernel, a family, a pattern such as "*_avx2", the peer, or a list of those with
     * commas. With none: what the dispatcher forces, or else all that take the layer. */
    const char *const *kernels;
    size_t kernel_count;
    /* A kernel, a family or the peer. It races even if `kernels` leaves it out. Null is the first
     * of `kernels`. Among several kernels, the rule picks one for each layer. */
    const char *baseline;
    /* Gives the threads, the instruction ceiling and the accuracy, and gets the warnings, such as
     * that a kernel which was named refuses a layer. Null: one made from the CONVOY_* variables. */
    convoy_dispatcher *dispatcher;
    convoy_study_cold cold;
    const char *peer; /* the path of another library's module, such as convoy-onednn.so */

    double seconds; /* for each layer's rounds, at most: 12 in all, but at least 1 each */
    size_t rounds;  /* exactly this many for every kernel, however long they take; up to 2,000 */
    double turn_us; /* each kernel's time in a round: 1,000 */

    const convoy_tensor *inputs; /* for a model with open dimensions, as in convoy_model_options */
    size_t input_count;

    convoy_study_row_fn *row; /* gets each layer's rows together, the fastest first */
    convoy_study_progress_fn
        *progress; /* may be null. Called between steps, a few times a second */
    void *context;
} convoy_study_options;

/* Reads all the layers, then checks and times each one's kernels. A plugin is first checked in a
 * forked process. A wrong kernel is a row, and no failure of the study. CONVOY_INVALID names a bad
 * option, SHAPE or line, CONVOY_IO_ERROR an unreadable file or module, and CONVOY_UNSUPPORTED what
 * convoy cannot run. Thread-safe unless calls share a dispatcher or a peer. */
CONVOY_API convoy_status convoy_study(const convoy_study_options *options);

/* ---- A row's fields by name, as in the command's CSV and JSON ---- */

typedef enum convoy_study_field_type {
    CONVOY_FIELD_TEXT = 0,   /* const char *, which may be null */
    CONVOY_FIELD_NUMBER = 1, /* double, which may be NaN */
    CONVOY_FIELD_COUNT = 2   /* size_t */
} convoy_study_field_type;

/* Later releases may append fields. */
typedef struct convoy_study_field {
    const char *name;
    convoy_study_field_type type;
    size_t offset; /* in a convoy_study_row */
} convoy_study_field;

/* Null past the last. The fields are static. Thread-safe. */
CONVOY_API const convoy_study_field *convoy_study_field_at(size_t index);

#ifdef __cplusplus
}
#endif

#endif
