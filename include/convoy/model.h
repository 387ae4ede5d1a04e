/* An ONNX model: load once (read, simplify, choose kernels, plan memory), run often. */
#ifndef CONVOY_MODEL_H
#define CONVOY_MODEL_H

#include "convoy/conv.h"
#include "convoy/dispatcher.h"
#include "convoy/status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are ONNX's. Later releases may add types. */
typedef enum convoy_type {
    CONVOY_FLOAT32 = 1,
    CONVOY_INT32 = 6,
    CONVOY_INT64 = 7,
    CONVOY_UINT8 = 2,
    CONVOY_INT8 = 3,
    CONVOY_BOOL = 9,    /* one byte: 0 or 1. In an input, any other value counts as 1 */
    CONVOY_FLOAT16 = 10 /* the bits of an IEEE 754 binary16, in a uint16_t */
} convoy_type;

/* A dense row-major tensor. */
typedef struct convoy_tensor {
    const char *name;
    convoy_type type;
    size_t rank;
    const size_t *dims;
    const void *data; /* null where only the shape is meant */
} convoy_tensor;

/* Start from `{.size = sizeof(convoy_model_options)}`; zero is every field's default. */
typedef struct convoy_model_options {
    size_t size;
    convoy_dispatcher *dispatcher; /* null: one made from the CONVOY_* variables */
    /* The inputs that runs will get. Their shapes fix symbolic dimensions (an unfixed batch is 1),
     * and the data of one that decides a shape or is a weight is fixed too. One without a name
     * stands for the model's first input that no other entry names or stands for. The type of one
     * without data is ignored. Nothing here is referred to after loading. */
    const convoy_tensor *inputs;
    size_t input_count;
} convoy_model_options;

typedef struct convoy_model convoy_model;

/* `options` may be null. The caller owns the model, which keeps no file open. The file is mapped
 * during the call, and must not shrink meanwhile. Thread-safe unless calls share a dispatcher.
 * CONVOY_IO_ERROR means an unreadable file, CONVOY_INVALID a damaged one
 * or inputs that don't fit it, and CONVOY_UNSUPPORTED lists, by cause, what convoy cannot run.
 * Those and CONVOY_OUT_OF_MEMORY leave `*model` null. */
CONVOY_API convoy_status convoy_model_load(const char *path, const convoy_model_options *options,
                                           convoy_model **model);

/* The same from memory, which may be freed afterwards. External data is refused. */
CONVOY_API convoy_status convoy_model_load_memory(const void *bytes, size_t size,
                                                  const convoy_model_options *options,
                                                  convoy_model **model);

/* A model for other input shapes, which shares the weights of `model` and runs each layer on the
 * same kernel and threads. `inputs` is read as in convoy_model_options. The caller owns the result,
 * which can outlive `model` and can itself be reshaped. Thread-safe, also while `model` runs. Fails
 * as loading does, and leaves `*reshaped` null. A model without open dimensions takes only its own
 * shapes. */
CONVOY_API convoy_status convoy_model_reshape(const convoy_model *model,
                                              const convoy_tensor *inputs, size_t input_count,
                                              convoy_model **reshaped);

/* Accepts null. No run may be in progress. */
CONVOY_API void convoy_model_destroy(convoy_model *model);

/* Takes one buffer per input and per output, in the model's order. Allocates nothing and takes no
 * lock. Any number of threads may run one model, each with its own `scratch` of
 * convoy_model_scratch_bytes. Buffers need only their element's alignment, and must not overlap.
 * An input that was fixed when loading (convoy_model_input gives it data) may be null.
 * CONVOY_INVALID names a missing buffer, or a fixed input that now holds other values. */
CONVOY_API convoy_status convoy_model_run(const convoy_model *model, const void *const *inputs,
                                          void *const *outputs, void *scratch);

/* The rest only read, so they are thread-safe. What they return lasts as long as `model`; an
 * index out of range gives null. */

/* All the activations and kernel scratch of one run. */
CONVOY_API size_t convoy_model_scratch_bytes(const convoy_model *model);

CONVOY_API size_t convoy_model_input_count(const convoy_model *model);
CONVOY_API size_t convoy_model_output_count(const convoy_model *model);
CONVOY_API const convoy_tensor *convoy_model_input(const convoy_model *model, size_t index);
CONVOY_API const convoy_tensor *convoy_model_output(const convoy_model *model, size_t index);

/* One step of a run, after folding and fusion. Later releases may append fields. convoy_conv_run
 * refuses a `conv` that works on channel slices or scales its input: use convoy_model_run_layer. */
typedef struct convoy_layer {
    const char *name;        /* of its first ONNX node */
    const char *operators;   /* "Conv+Add+Relu+MaxPool" */
    const char *kernel;      /* "direct_6x16_avx2" */
    const convoy_conv *conv; /* null unless the layer is a convolution */
    uint64_t flops;          /* nominal: 2 x multiply-adds, bias and fused steps left out */
    uint64_t bytes;          /* inputs, weights and output, each counted once */
    /* Large convolutions may take turns, a band of rows at a time. Each turn is then a layer of its
     * own, as is each copy between two. `whole` describes all of one convolution's together, and
     * `part` counts them from 0. For any other layer they are null and 0. */
    const struct convoy_layer *whole;
    size_t part;
    convoy_type type; /* of its result if that is a float, and otherwise of its first input */
} convoy_layer;

CONVOY_API size_t convoy_model_layer_count(const convoy_model *model);
CONVOY_API const convoy_layer *convoy_model_layer(const convoy_model *model, size_t index);

/* Runs one layer, for profiling. Running them all in order, on one scratch, equals
 * convoy_model_run, whose rules apply. CONVOY_INVALID also names an index out of range. */
CONVOY_API convoy_status convoy_model_run_layer(const convoy_model *model, size_t index,
                                                const void *const *inputs, void *const *outputs,
                                                void *scratch);

#ifdef __cplusplus
}
#endif

#endif
