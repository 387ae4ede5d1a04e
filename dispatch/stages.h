/* Running a planned convolution: its kernel, and the passes before and after it.
 *
 * This is all that a run reads. Nothing here chooses, allocates or refers to the kernel list, so a
 * compiled model that holds its stages as constants links little else. */
#ifndef CONVOY_DISPATCH_STAGES_H
#define CONVOY_DISPATCH_STAGES_H

#include "kernels/passes/passes.h"

/* What is done outside the kernel, in the order of the bits. The kernel runs after the first. */
enum conv_pass {
    PASS_GATHER = 1 << 0, /* the kernel cannot take the input's layout, strides, sign or prologue */
    PASS_FINISH = 1 << 1, /* the kernel leaves out some or all of the epilogue */
    PASS_POOL = 1 << 2,
    PASS_SCATTER = 1 << 3 /* like PASS_GATHER, for the output. A residual is then gathered too */
};

/* With passes, the kernel is planned for one image, and the batch goes through image by image.
 * Threads then share either the images or one image's tasks. Each image thread's scratch is
 *
 *     | gathered input | kernel's output | pooled output or gathered residual | kernel's scratch |
 *
 * with every part a whole number of cache lines, and empty where no pass needs it. */
struct conv_stages {
    struct job kernel;
    const struct conv_passes *pass_functions; /* null without passes */
    unsigned passes;                          /* conv_pass bits */
    convoy_layout output_layout;
    size_t image_threads;
    size_t input_bytes, output_bytes, spare_bytes; /* the first three parts of the scratch */
    struct conv_problem whole;                     /* the kernel's part and the passes together */
    struct conv_problem kernel_part;               /* what the kernel's own functions are given */
    struct epilogue finish;                        /* for PASS_FINISH */
};

/* A task is one image. */
task_fn convoy_run_stages;

/* The job that does the whole convolution. Its inputs are those of `enum conv_input`. */
static inline struct job stages_job(const struct conv_stages *stages) {
    if (stages->passes == 0) {
        return stages->kernel;
    }
    return (struct job){
        .run = convoy_run_stages,
        .plan = stages,
        .tasks = stages->whole.shape.batch,
        .threads = stages->image_threads,
        .scratch_bytes = stages->input_bytes + stages->output_bytes + stages->spare_bytes +
                         job_scratch_bytes(&stages->kernel),
    };
}

#endif
