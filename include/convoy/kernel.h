/* Bringing your own kernel. Once registered it is checked, benchmarked, forced and tuned like the
 * built-in ones, as a member of the family "plugin".
 *
 * A kernel reads NHWC floats, convolves them, adds the bias and writes NHWC floats. It has one of
 * two functions for that:
 *
 *     run        does one whole image on one thread. convoy does any fusion in separate passes
 *     run_tasks  does some pieces of a batch, so that threads can share it, and fuses what it likes
 */
#ifndef CONVOY_KERNEL_H
#define CONVOY_KERNEL_H

#include "convoy/conv.h"
#include "convoy/status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may append fields. */
typedef struct convoy_kernel_problem {
    /* Valid, with no zero stride, dilation or group count. The batch is 1 for a kernel with `run`.
     * A padded input image, an output image and the weights each span fewer than 2^31 floats. */
    convoy_conv_shape shape;
    size_t out_height, out_width; /* before any pool */

    /* The rest is for kernels with `run_tasks`. */
    const void *context; /* the kernel's own */

    /* What to fuse: max_pool(activation(clamp(convolution + bias + residual))). `refuses` and
     * `fuses` see all that the layer wants, and the other functions only what `fuses` took on. */
    bool residual;
    float clamp_min, clamp_max; /* infinite where there is no limit */
    convoy_activation activation;
    float activation_alpha, activation_beta;
    const float *activation_slopes; /* PRelu's, [out_channels]. Null except during `pack` */
    size_t pool_height, pool_width; /* 1 and 1 for none. Never with a residual or an activation */
    convoy_layout input_layout;
    size_t input_stride, output_stride; /* floats from pixel to pixel: at least the channels */

    /* For choosing block sizes. No output may depend on `threads`, not even in its last bit. */
    size_t threads;        /* that will share the tasks */
    size_t cache_bytes[3]; /* one core's first, second and last level of data cache */
    bool cold_output;      /* the output and the residual are probably not in the second level */
} convoy_kernel_problem;

/* What a kernel does by itself. Unless it takes on all of a layer's residual, clamp and activation,
 * it is given none of the three. A bit never comes to mean more in a later release. */
enum {
    CONVOY_FUSES_RESIDUAL = 1 << 0,
    CONVOY_FUSES_CLAMP = 1 << 1,
    CONVOY_FUSES_POOL = 1 << 2,
    CONVOY_FUSES_NCHW_INPUT = 1 << 3,
    CONVOY_FUSES_INPUT_STRIDE = 1 << 4, /* the input may be some channels of a wider image */
    CONVOY_FUSES_OUTPUT_STRIDE = 1 << 5 /* so may the output and the residual */
};
#define CONVOY_FUSES_ACTIVATION(kind) ((uint64_t)1 << (31 + (kind)))

/* One call's buffers, with the same guarantees as `run` has. Later releases may append fields. */
typedef struct convoy_kernel_buffers {
    const void *packed;
    const float *input;
    const float *residual; /* null, or laid out like the output. It may be the output itself */
    float *output;
    void *scratch; /* this call's own */
} convoy_kernel_buffers;

/* Start from `{.size = sizeof(convoy_kernel)}`. Several threads may call any function at once. */
typedef struct convoy_kernel {
    size_t size;
    const char *name;   /* up to 63 letters, digits and underscores: "mine_4x16_avx2" */
    const char *isa;    /* what the CPU must have: "generic" (or null), "avx2", "avx512", "neon" */
    double error_bound; /* over the largest output, on random data: 0 means 1e-5; at most 1e-4 */

    /* Null if the kernel can run the problem, else static text that says why not. The function
     * itself may be null if the kernel runs everything. */
    const char *(*refuses)(const convoy_kernel_problem *problem);

    size_t (*packed_bytes)(const convoy_kernel_problem *problem);
    size_t (*scratch_bytes)(const convoy_kernel_problem *problem); /* may be null, for none */

    /* Rearranges `weights`, [out_channels][channels / groups][filter_height][filter_width], and
     * `bias`, [out_channels], neither of them null. `packed` is zeroed and 64-byte aligned. It may
     * be moved afterwards, so it must not point into itself. */
    void (*pack)(const convoy_kernel_problem *problem, const float *weights, const float *bias,
                 void *packed);

    /* Writes every output. `input` and `output` have only a float's alignment, and not one byte
     * outside them may be touched. `scratch` is 64-byte aligned and holds anything. Denormals are
     * being flushed to zero. */
    void (*run)(const convoy_kernel_problem *problem, const void *packed, const float *input,
                float *output, void *scratch);

    /* Promises that each output depends on its own window alone, and that small whole numbers give
     * exact results. The check tests both. CONVOY_ACCURACY=strict runs only such kernels. */
    bool exact;

    /* In place of `run`: does the tasks from `first` up to `end`, at least one. Each output belongs
     * to one task. Calls come in any order, at once, and with the tasks split anywhere. */
    void (*run_tasks)(const convoy_kernel_problem *problem, const convoy_kernel_buffers *buffers,
                      size_t first, size_t end);

    /* These need `run_tasks`, and each may be null. */
    size_t (*tasks)(const convoy_kernel_problem *problem);   /* how many; 1 if null */
    uint64_t (*fuses)(const convoy_kernel_problem *problem); /* CONVOY_FUSES_ bits */
    /* The arithmetic that a run executes, for reports. If null, the direct algorithm's. */
    uint64_t (*operations)(const convoy_kernel_problem *problem);
    /* A rough cost on one thread. It decides how many threads are worth starting, and which plugin
     * runs when their family is forced and nothing is measured. It keeps none out of a race. */
    double (*cycles)(const convoy_kernel_problem *problem);
    const void *context; /* tells apart kernels that share their functions: a tile size, say */
} convoy_kernel;

/* Adds a kernel for the rest of the process, copying the struct and the name. Doing so again
 * changes nothing. Register before creating dispatchers and convolutions that should see it.
 * The rule never picks it: it runs when forced, or when the tuner, which first checks it on the
 * layer in a forked process, finds it right and fastest. Thread-safe.
 * CONVOY_INVALID names a bad field or a name in use; CONVOY_UNSUPPORTED is the 65th kernel. */
CONVOY_API convoy_status convoy_kernel_register(const convoy_kernel *kernel);

/* Loads a shared object, which runs its code, and registers the kernels of its CONVOY_PLUGIN.
 * `path` is never searched for. The object stays loaded. Thread-safe. Fails with CONVOY_IO_ERROR if
 * it cannot be loaded, with CONVOY_INVALID if it is no plugin, or as convoy_kernel_register does.
 */
CONVOY_API convoy_status convoy_plugin_load(const char *path);

/* Makes a shared object a plugin: `CONVOY_PLUGIN(&my_kernel, &my_other_kernel);`
 * It needs only convoy's headers, and links to none of its libraries. */
#define CONVOY_PLUGIN(...) const convoy_kernel *const convoy_plugin_kernels[] = {__VA_ARGS__, NULL}
CONVOY_API extern const convoy_kernel *const convoy_plugin_kernels[];

#ifdef __cplusplus
}
#endif

#endif
