/* One fp32 convolution: create once (validate, choose a kernel, pack), run often. */
#ifndef CONVOY_CONV_H
#define CONVOY_CONV_H

#include "convoy/dispatcher.h"
#include "convoy/status.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A stride, dilation or group count left at zero means 1. */
typedef struct convoy_conv_shape {
    size_t batch, channels, height, width;
    size_t out_channels, filter_height, filter_width;
    size_t stride_y, stride_x;
    size_t pad_top, pad_left, pad_bottom, pad_right;
    size_t dilation_y, dilation_x;
    size_t groups;
} convoy_conv_shape;

/* Room for the text form of any shape. */
#define CONVOY_SHAPE_TEXT_BYTES 384

/* Reads the text form, such as "1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1", and validates it.
 * Fails as convoy_conv_create does for a bad shape. Thread-safe. */
CONVOY_API convoy_status convoy_conv_shape_parse(const char *text, convoy_conv_shape *shape);

/* Writes the text form and returns `text`. It cannot fail. Thread-safe. */
CONVOY_API char *convoy_conv_shape_format(const convoy_conv_shape *shape,
                                          char text[CONVOY_SHAPE_TEXT_BYTES]);

typedef enum convoy_layout {
    CONVOY_NHWC = 0, /* the working layout, and the fastest */
    CONVOY_NCHW = 1
} convoy_layout;

/* Relu and Relu6 are not among these, because they are clamps. Later releases may add more. */
typedef enum convoy_activation {
    CONVOY_ACTIVATION_NONE = 0,
    CONVOY_ACTIVATION_SWISH = 1,        /* x * sigmoid(x), also called SiLU */
    CONVOY_ACTIVATION_HARD_SWISH = 2,   /* x * hard_sigmoid(x) */
    CONVOY_ACTIVATION_SIGMOID = 3,      /* 1 / (1 + exp(-x)) */
    CONVOY_ACTIVATION_HARD_SIGMOID = 4, /* alpha * x + beta, kept from 0 to 1; often 1/6 and 1/2 */
    CONVOY_ACTIVATION_GELU = 5,         /* x * (1 + erf(x / sqrt(2))) / 2 */
    CONVOY_ACTIVATION_GELU_TANH = 6,    /* its usual approximation through tanh */
    CONVOY_ACTIVATION_LEAKY_RELU = 7,   /* x, or alpha * x below zero */
    CONVOY_ACTIVATION_PRELU = 8,        /* the same, with a slope for each output channel */
    CONVOY_ACTIVATION_MISH = 9          /* x * tanh(log(1 + exp(x))) */
} convoy_activation;

/* Start from `{.size = sizeof(convoy_conv_options)}`; zero is every field's default.
 * The result is max_pool(activation(clamp(convolution + bias + residual))). */
typedef struct convoy_conv_options {
    size_t size;
    convoy_dispatcher *dispatcher; /* null: one made from the CONVOY_* variables */
    const char *name;              /* for messages, and for NAME=KERNEL in CONVOY_KERNEL */
    const char *kernel;            /* forces a family or a kernel; its refusal is an error */
    convoy_layout input_layout, output_layout;
    bool residual; /* each run adds a tensor laid out like the output; not with a pool */
    bool clamp;    /* Relu is 0 to INFINITY, Relu6 is 0 to 6 */
    float clamp_min, clamp_max;
    size_t pool_height, pool_width; /* windows don't overlap, and partial ones are dropped */
    convoy_activation activation;
    /* For the activations that name them. If both are zero, the two hard ones take 1/6 and 1/2. */
    float activation_alpha, activation_beta;
    const float *activation_slopes; /* PRelu's, [out_channels]; copied */
} convoy_conv_options;

typedef struct convoy_conv convoy_conv;

/* `weights` is [out_channels][channels / groups][filter_height][filter_width], as in ONNX.
 * `bias` is [out_channels]. All is copied; `bias` and `options` may be null. Thread-safe unless
 * calls share a dispatcher. CONVOY_INVALID, _UNSUPPORTED and _OUT_OF_MEMORY leave `*conv` null. */
CONVOY_API convoy_status convoy_conv_create(const convoy_conv_shape *shape, const float *weights,
                                            const float *bias, const convoy_conv_options *options,
                                            convoy_conv **conv);

/* Frees what convoy_conv_create made. Accepts null. No run may be in progress. */
CONVOY_API void convoy_conv_destroy(convoy_conv *conv);

/* Allocates nothing and takes no lock. Any number of threads may run one convolution, each with
 * its own `scratch` of convoy_conv_scratch_bytes (null will do when that is 0). Buffers need only
 * a float's alignment, and must not overlap. CONVOY_INVALID names a missing buffer. */
CONVOY_API convoy_status convoy_conv_run(const convoy_conv *conv, const float *input, float *output,
                                         void *scratch);

/* The same, for a convolution created with `residual`. */
CONVOY_API convoy_status convoy_conv_run_residual(const convoy_conv *conv, const float *input,
                                                  const float *residual, float *output,
                                                  void *scratch);

/* The rest only read, so they are thread-safe. What they return lasts as long as `conv`. */

CONVOY_API size_t convoy_conv_scratch_bytes(const convoy_conv *conv);

/* The output's size in pixels, after any pool. */
CONVOY_API size_t convoy_conv_output_height(const convoy_conv *conv);
CONVOY_API size_t convoy_conv_output_width(const convoy_conv *conv);

/* The chosen kernel's name, such as "direct_6x16_avx2". */
CONVOY_API const char *convoy_conv_kernel(const convoy_conv *conv);

#ifdef __cplusplus
}
#endif

#endif
