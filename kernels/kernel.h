/* The contract between a convolution kernel and the dispatcher.
 *
 * A kernel reads NHWC floats, adds the bias and writes NHWC floats. Those buffers have only a
 * float's alignment, never overlap, and are not touched one byte past either end. Packed data and
 * scratch start on a cache line. Packed data arrives zeroed, and holds no pointers, so that it can
 * be copied or compiled into a program; scratch arrives holding anything. */
#ifndef CONVOY_KERNELS_KERNEL_H
#define CONVOY_KERNELS_KERNEL_H

#include "convoy/conv.h"
#include "kernels/isa.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The dispatcher refuses a padded input image, an output image or a set of weights with more
 * floats than this. So offsets within one fit 32 bits, and kernels' sizes cannot overflow. */
#define MAX_IMAGE_FLOATS ((size_t)INT32_MAX)

struct clamp {
    float min, max; /* infinite where there is no limit */
};

/* A validated convolution: max_pool(clamp(convolution + bias + residual)). */
struct conv_problem {
    convoy_conv_shape shape;      /* no zero strides, dilations or groups */
    size_t out_height, out_width; /* before the pool */
    convoy_layout input_layout;
    bool residual; /* never together with a pool */
    struct clamp clamp;
    size_t pool_height, pool_width; /* 1 and 1 without a pool; at most the output's size */
    size_t threads;                 /* that will share the tasks */
};

static inline bool has_pool(const struct conv_problem *problem) {
    return problem->pool_height * problem->pool_width > 1;
}

static inline size_t pooled_height(const struct conv_problem *problem) {
    return problem->out_height / problem->pool_height;
}

static inline size_t pooled_width(const struct conv_problem *problem) {
    return problem->out_width / problem->pool_width;
}

static inline size_t input_image_floats(const convoy_conv_shape *shape) {
    return shape->height * shape->width * shape->channels;
}

/* The multiply-adds behind one output value. */
static inline size_t conv_depth(const convoy_conv_shape *shape) {
    return shape->channels / shape->groups * shape->filter_height * shape->filter_width;
}

/* 2 x the direct algorithm's multiply-adds, whatever a kernel really does. */
static inline uint64_t nominal_flops(const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    return (uint64_t)2 * shape->batch * problem->out_height * problem->out_width *
           shape->out_channels * conv_depth(shape);
}

/* What a kernel may do beyond the plain convolution. The dispatcher takes the others out of the
 * problem, and does them in passes of their own. */
enum conv_extra {
    EXTRA_NCHW_INPUT = 1 << 0,
    EXTRA_RESIDUAL_AND_CLAMP = 1 << 1,
    EXTRA_POOL = 1 << 2, /* only together with the one above */
    EXTRA_ALL = (1 << 3) - 1
};

struct conv_needs {
    size_t packed_bytes;
    size_t scratch_bytes; /* for each thread */
    size_t tasks;         /* independent pieces; how they are shared out never changes a result */
    uint64_t operations;  /* arithmetic really executed in one run, idle lanes included */
    double cycles;        /* a rough cost on one thread: the rule picks the lowest */
};

struct conv_buffers {
    const float *input;
    const float *residual; /* null unless the problem has one */
    float *output;
    void *scratch; /* this thread's */
};

enum kernel_family {
    FAMILY_NAIVE,
    FAMILY_IM2COL,
    FAMILY_WINOGRAD,
    FAMILY_DIRECT,
    FAMILY_COUNT
};

/* Bounds on the largest error over the largest reference value, on random data. */
#define DIRECT_ERROR_BOUND 1e-5
#define WINOGRAD_ERROR_BOUND 1e-4

struct conv_kernel {
    const char *name; /* family first, instruction set last: "direct_6x16_avx2" */
    enum kernel_family family;
    enum isa isa;
    double error_bound;
    bool exact; /* each output depends on its own window alone, and small whole numbers are exact */
    const void *variant; /* tells apart the kernels that share their functions: a tile size, say */

    /* Null if the kernel can run the problem's shape, else why not. Never because of an extra. */
    const char *(*refuses)(const struct conv_kernel *self, const struct conv_problem *problem);
    /* The conv_extra bits that the kernel takes on for this problem. Null means all of them. */
    unsigned (*extras)(const struct conv_kernel *self, const struct conv_problem *problem);
    struct conv_needs (*needs)(const struct conv_kernel *self, const struct conv_problem *problem);
    /* Writes all that `run` needs. `weights` are in ONNX's order; `bias` may be null. */
    void (*pack)(const struct conv_kernel *self, const struct conv_problem *problem,
                 const float *weights, const float *bias, void *packed);
    /* Does the tasks from `first` up to `end`. */
    void (*run)(const void *packed, const struct conv_buffers *buffers, size_t first, size_t end);
};

/* Every built-in kernel of this build, whether or not this CPU can run it. */
extern const struct conv_kernel *const convoy_builtin_kernels[];
extern const size_t convoy_builtin_kernel_count;

#endif
