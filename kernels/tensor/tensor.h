/* The arithmetic of a model that is not convolution. Each function is built once per instruction
 * set. Buffers need only their element's alignment, and an output never overlaps an input,
 * except that the unary, binary and normalize kernels may overwrite one that is laid out like it.
 */
#ifndef CONVOY_KERNELS_TENSOR_TENSOR_H
#define CONVOY_KERNELS_TENSOR_TENSOR_H

#include "core/job.h"
#include "core/types.h"
#include "kernels/kernel.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tensor_needs {
    size_t tasks;
    size_t scratch_bytes; /* for each thread */
    double cycles;        /* a rough cost on one thread, which decides how many threads to use */
};

/* Rough costs for one float, for those estimates. */
#define MOVE_CYCLES 0.25     /* to read it from the second-level cache, and write it back */
#define TRANSPOSE_CYCLES 0.8 /* to move it between NCHW and NHWC */
#define SCALAR_CYCLES 2.0    /* to handle it without vectors */
#define FUNCTION_CYCLES 1.5  /* to take its exponential, or the like */

/* A kernel is two functions for each instruction set: the task function convoy_NAME_SET, and
 * convoy_NAME_needs_SET. The plan of both is the struct declared just before the kernel. It holds
 * no pointers, so that it can be compiled into a program. */
typedef struct tensor_needs tensor_needs_fn(const void *params);
#define DECLARE_TENSOR_KERNEL(name)                                                                \
    DECLARE_PER_ISA(task_fn, convoy_##name) DECLARE_PER_ISA(tensor_needs_fn, convoy_##name##_needs)

/* `convoy compile` prints these structs byte by byte. Padding between fields could hold anything,
 * and make its output vary, so the padding is written out as fields called `unused`. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* to[column * to_stride + row] = from[row * from_stride + column] */
typedef void transpose_fn(const float *from, size_t from_stride, float *to, size_t to_stride,
                          size_t rows, size_t columns);
DECLARE_PER_ISA(transpose_fn, convoy_transpose)

/* A sliding window along one axis of an image. */
struct window {
    size_t size, out_size;
    size_t taps, stride, dilation;
    size_t pad_before, pad_after;
};

/* The pixels from a window's first tap to its last. */
static inline size_t window_reach(const struct window *window) {
    return (window->taps - 1) * window->dilation + 1;
}

/* NHWC in and out. A maximum ignores the padding. The separable kernels are faster for few
 * channels and for large windows. */
struct pool_params {
    size_t batch, channels;
    /* The floats after each pixel that belong to other images. Not for the separable kernels. */
    size_t input_gap, output_gap;
    struct window y, x;
    bool count_padding; /* in an average's divisor */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(max_pool)
DECLARE_TENSOR_KERNEL(average_pool)
DECLARE_TENSOR_KERNEL(separable_max_pool)
DECLARE_TENSOR_KERNEL(separable_average_pool)

/* Two kernels for transposed convolutions. In both, along each axis, tap t of input pixel i lands
 * on output pixel i * stride + t * dilation - pad_before. The second input starts with the bias. */

/* Adds up the products, in NHWC. The first input holds each pixel's as [group][tap][channel]. For a
 * depthwise layer it is the image itself, and the weights follow the bias as [tap][channel]. */
struct overlap_add_params {
    size_t batch, groups, group_channels;
    struct window y, x;
    struct clamp clamp;
    bool depthwise;
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(overlap_add)

/* The whole convolution, in NCHW. The weights follow the bias as
 * [group][filter row][output channel][filter column][input channel]. */
struct scatter_planes_params {
    size_t batch, groups;
    size_t in_channels, out_channels; /* in one group */
    struct window y, x;
    struct clamp clamp;
};
DECLARE_TENSOR_KERNEL(scatter_planes)

enum {
    WALK_AXES = 8,
    WALK_OPERANDS = 3 /* the output and two inputs, in that order */
};

/* Nested loops over tensors that have the same shape but different strides. Those count
 * elements, and may be zero (a broadcast) or negative. There are at least two axes, none empty. */
struct walk {
    size_t rank;
    size_t dims[WALK_AXES];
    ptrdiff_t strides[WALK_OPERANDS][WALK_AXES];
};

struct copy_params {
    struct walk walk;
    size_t element_bytes; /* 1, 2, 4 or 8 */
};
DECLARE_TENSOR_KERNEL(copy)
/* Copies from the first input where the third, a bool, is true, and elsewhere from the second. The
 * output is dense, and the third input is laid out like it. */
DECLARE_TENSOR_KERNEL(where)

/* Two NHWC images of `channels` each become one dense image with the channels a0 b0 a1 b1 ... */
struct interleave_params {
    size_t pixels, channels;
    size_t a_stride, b_stride; /* between pixels */
};
DECLARE_TENSOR_KERNEL(interleave)

/* clamp(x * scale[channel] + shift[channel]) in NHWC. The second input holds the scales, and then
 * the shifts. */
struct normalize_params {
    size_t pixels, channels;
    size_t input_stride, output_stride; /* between pixels */
    struct clamp clamp;
};
DECLARE_TENSOR_KERNEL(normalize)

enum binary_op {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_MUL,
    BINARY_DIV,
    BINARY_MAX,
    BINARY_MIN,
    BINARY_POW,
    BINARY_PRELU,
    BINARY_MOD,  /* with the sign of the divisor */
    BINARY_FMOD, /* with the sign of the dividend */
    /* For integers and bools only. */
    BINARY_REAL_POW, /* to the power of a float */
    BINARY_AND,
    BINARY_OR,
    BINARY_XOR,
    BINARY_SHIFT_LEFT,
    BINARY_SHIFT_RIGHT,
    /* The comparisons, which give bools. */
    BINARY_EQUAL,
    BINARY_LESS,
    BINARY_LESS_OR_EQUAL
};

static inline bool is_comparison(enum binary_op op) {
    return op >= BINARY_EQUAL;
}

/* The output is dense along the walk's last axis. */
struct binary_params {
    struct walk walk;
    enum binary_op op;
    struct clamp clamp; /* floats only */
    convoy_type type;   /* of the first input */
};
DECLARE_TENSOR_KERNEL(binary)
/* The comparisons of floats. */
DECLARE_TENSOR_KERNEL(compare)
/* Wraps on overflow, and gives 0 for a division by zero. */
DECLARE_TENSOR_KERNEL(integer_binary)

enum unary_op {
    UNARY_CLAMP, /* from alpha to beta */
    UNARY_ELU,   /* times beta */
    UNARY_CELU,
    UNARY_MISH,
    UNARY_SOFTSIGN,
    UNARY_THRESHOLD, /* zero up to alpha */
    UNARY_SHRINK,    /* zero within alpha of zero, and elsewhere nearer to it by beta */
    UNARY_SIGMOID,
    UNARY_SWISH,
    UNARY_TANH,
    UNARY_SOFTPLUS,
    UNARY_EXP,
    UNARY_LOG,
    UNARY_EXPM1,
    UNARY_LOG1P,
    UNARY_ERF,
    UNARY_SQRT,
    UNARY_RECIPROCAL,
    UNARY_NEG,
    UNARY_ABS,
    UNARY_FLOOR,
    UNARY_CEIL,
    UNARY_ROUND, /* a tie goes to the even number */
    UNARY_SIGN,
    UNARY_SIN,
    UNARY_COS,
    UNARY_TAN,
    UNARY_ASIN,
    UNARY_ACOS,
    UNARY_ATAN,
    UNARY_SINH,
    UNARY_COSH,
    UNARY_ASINH,
    UNARY_ACOSH,
    UNARY_ATANH,
    UNARY_ACTIVATION /* any of those that a convolution can apply */
};

struct unary_params {
    size_t count;
    enum unary_op op;
    struct activation activation; /* its alpha and beta serve every op */
};
DECLARE_TENSOR_KERNEL(unary)

/* A float that no int64 can hold becomes the nearest one that can, and NaN becomes 0. Narrower
 * integers then wrap. */
struct cast_params {
    size_t count;
    convoy_type from, to;
    bool as_half; /* a float32 result is rounded to float16's precision */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(cast)

/* A dense tensor seen as [outer][size][inner], for kernels that work along the middle axis. */
struct along {
    size_t outer, size, inner;
};

enum merge_op {
    MERGE_SUM,
    MERGE_MAX,
    MERGE_MIN,
    MERGE_PRODUCT,
    MERGE_SQUARES /* their sum */
};

struct reduce_params {
    struct along axis;
    enum merge_op op;
    float divisor; /* of a sum: 1, or for a mean the number of values */
};
DECLARE_TENSOR_KERNEL(reduce)

/* Sums and products wrap, and a mean is rounded towards zero. */
struct integer_reduce_params {
    struct along axis;
    enum binary_op op; /* that combines two values */
    bool mean;
    bool wide; /* int64 rather than int32 */
    char unused[2];
    int64_t start; /* the result for no values */
};
DECLARE_TENSOR_KERNEL(integer_reduce)

struct softmax_params {
    struct along axis;
    bool logarithm;
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(softmax)

/* Picks the slices that the `count` indices in the second input name; `inner` counts bytes. A
 * negative index counts from the end, and one out of range gives zeros. */
struct gather_params {
    struct along axis;
    size_t count;
    bool wide; /* the indices are int64 rather than int32 */
    char unused[sizeof(size_t) - 1];
};
DECLARE_TENSOR_KERNEL(gather)

struct tap {
    uint32_t index;
    float weight;
};

/* Each of `count` output slices is a weighted sum of input slices; the second input is
 * [count][taps] taps. */
struct resample_params {
    struct along axis;
    size_t count, taps;
};
DECLARE_TENSOR_KERNEL(resample)

/* In floats. At least one of the two is 1. */
struct matrix_strides {
    size_t row, column;
};

/* scale * left * right for any number of matrices. The walk steps from one product to the next. The
 * output is dense and row-major, and the depth is not zero. */
struct matmul_params {
    struct walk walk;
    size_t rows, depth, columns;
    struct matrix_strides left, right;
    float scale;
    char unused[4];
};
DECLARE_TENSOR_KERNEL(matmul)
/* The same, for a few columns, each of them dense. */
DECLARE_TENSOR_KERNEL(matvec)

/* A dense layer for a few rows: clamp(input * weights + bias). Lanes run along the depth, so that
 * any number of columns fills them. The second input holds one block for every `width` columns (the
 * last may be narrower), laid out in the order in which it is read:
 *
 *     bias of each column | depths 0-15 of column 0, of column 1, ... | depths 16-31 of ... */
enum {
    DENSE_CHUNK = 16,    /* floats in each piece above; zeros fill what is left over */
    DENSE_MAX_WIDTH = 12 /* accumulators that every instruction set has registers for */
};

struct dense_params {
    size_t rows, depth, columns;
    size_t width;
    struct clamp clamp;
};
DECLARE_TENSOR_KERNEL(dense)

static inline size_t dense_block_floats(size_t depth, size_t width) {
    return DENSE_CHUNK + (depth + DENSE_CHUNK - 1) / DENSE_CHUNK * DENSE_CHUNK * width;
}

#pragma GCC diagnostic pop

#endif
