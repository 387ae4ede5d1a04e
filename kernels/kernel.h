/* The contract between a convolution kernel and the dispatcher. A kernel works in three stages:
 *
 *     pack   rearranges the weights. It sees only the filter, so images of any size can share them
 *     plan   decides how to cut up one problem, and fills in its tables of offsets. It is cheap
 *     run    does some of the problem's tasks
 *
 * Packed weights, plans and scratch start on a cache line. The first two arrive zeroed, and must
 * hold no pointers, so that they can be copied or compiled into a program. The tuner times built-in
 * kernels on random floats in place of packed weights, so those must hold nothing but numbers. The
 * input, the residual and the output have only their element's alignment. The output overlaps no
 * other buffer, unless it is the residual, and no byte outside the pixels' own channels may be
 * touched. */
#ifndef CONVOY_KERNELS_KERNEL_H
#define CONVOY_KERNELS_KERNEL_H

#include "core/job.h"
#include "kernels/isa.h"
#include "kernels/problem.h"

/* What a kernel may do beyond the plain convolution of dense NHWC images. The dispatcher takes the
 * others out of the problem, and does them in passes of their own. */
enum conv_extra {
    EXTRA_NCHW_INPUT = 1 << 0,
    EXTRA_STRIDED_INPUT = 1 << 1,
    EXTRA_STRIDED_OUTPUT = 1 << 2,
    EXTRA_EPILOGUE = 1 << 3,
    EXTRA_POOL = 1 << 4, /* only with the one above; never asked with a residual or an activation */
    EXTRA_PROLOGUE = 1 << 5, /* never asked with NCHW input */
    EXTRA_ALL = (1 << 6) - 1,
    EXTRA_STRIDES_AND_EPILOGUE = EXTRA_STRIDED_INPUT | EXTRA_STRIDED_OUTPUT | EXTRA_EPILOGUE
};

struct conv_needs {
    size_t plan_bytes;
    size_t scratch_bytes; /* for each thread */
    size_t tasks;         /* independent pieces; how they are shared out never changes a result */
    uint64_t operations;  /* arithmetic really executed in one run, idle lanes included */
    double cycles;        /* a rough cost on one thread: the rule picks the lowest */
};

/* A run's `operands->inputs`. */
enum conv_input {
    CONV_INPUT,
    CONV_PACKED,
    CONV_RESIDUAL,    /* laid out like the output; it may be the output itself */
    CONV_SCALES,      /* the prologue's */
    CONV_NEXT_WEIGHTS /* null, or what the next layer reads first. Only ever prefetched */
};

/* CONV_NEXT_WEIGHTS has at least this many. */
enum {
    NEXT_WEIGHTS_BYTES = 64 << 10
};

/* What an 8-bit kernel's `pack` gets as its bias. int8/define.h has the rest of their contract. */
struct integer_bias {
    const int32_t *values; /* may be null */
    uint8_t input_zero_point;
};

enum kernel_family {
    FAMILY_NAIVE,
    FAMILY_IM2COL,
    FAMILY_WINOGRAD,
    FAMILY_DIRECT,
    FAMILY_FFT,
    FAMILY_COUNT
};

/* Bounds on the largest error over the largest reference value, on random data. */
#define DIRECT_ERROR_BOUND 1e-5
#define WINOGRAD_ERROR_BOUND 1e-4
#define FFT_ERROR_BOUND 1e-5

struct conv_kernel {
    const char *name; /* family first, instruction set last: "direct_6x16_avx2" */
    enum kernel_family family;
    enum element_type type;
    enum isa isa;      /* the vector instructions that it is written for */
    unsigned features; /* the cpu_feature bits that it needs besides */
    double error_bound;
    /* Each output depends on its own window alone, and is exact on small whole numbers. */
    bool exact;
    /* Pixels 2i and 2i + 1 of an image share their rounding errors, even under a 1x1 filter. */
    bool pairs_pixels;
    /* It runs on the tile that serves every shape, whose code a compiled model needs anyway. */
    bool workhorse;
    const void *variant; /* tells apart the kernels that share their functions: a tile size, say */

    /* Null if the kernel can run the problem's shape, else why not. Never because of an extra. A
     * built-in kernel looks only at the filter, and at whether a 1x1 one has padding, so that a
     * model can be reshaped without repacking. */
    const char *(*refuses)(const struct conv_kernel *self, const struct conv_problem *problem);
    /* The conv_extra bits that the kernel takes on for this problem. */
    unsigned (*extras)(const struct conv_kernel *self, const struct conv_problem *problem);

    size_t (*packed_bytes)(const struct conv_kernel *self, const struct conv_filter *filter);
    /* `weights` are in ONNX's order; `bias` may be null. */
    void (*pack)(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed);

    struct conv_needs (*needs)(const struct conv_kernel *self, const struct conv_problem *problem);
    /* Only a plugin reads `packed` here, since its own packing depends on the image's size. */
    void (*plan)(const struct conv_kernel *self, const struct conv_problem *problem,
                 const void *packed, void *plan);

    task_fn *run; /* null in a twin */
    /* Null, unless the libraries lack the kernel's set. Then its passes for floats and for bytes.
     */
    const struct conv_passes *const *own_passes;
};

/* Every built-in kernel of this build, whether or not this CPU can run it. */
extern const struct conv_kernel *const convoy_builtin_kernels[];
extern const size_t convoy_builtin_kernel_count;

#endif
