/* Bringing your own kernel. Once registered it is checked, benchmarked, forced and tuned like the
 * built-in ones, as a member of the family "plugin".
 *
 * A kernel does one plain convolution of one image: it reads NHWC floats, adds the bias and writes
 * NHWC floats. convoy does the rest: batches, threads, other layouts, residual, clamp and pool. */
#ifndef CONVOY_KERNEL_H
#define CONVOY_KERNEL_H

#include "convoy/conv.h"
#include "convoy/status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may append fields. */
typedef struct convoy_kernel_problem {
    /* Valid, with a batch of 1 and no zero stride, dilation or group count. The padded input, the
     * output and the weights each hold fewer than 2^31 floats. */
    convoy_conv_shape shape;
    size_t out_height, out_width;
} convoy_kernel_problem;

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
