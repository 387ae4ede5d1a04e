#include "dispatch/steps.h"

#include "dispatch/problem.h"

struct conv_call {
    const struct conv_steps *steps;
    const void *packed;
    struct conv_buffers buffers;
};

static void share_out(size_t threads, size_t tasks, parallel_fn *work, struct conv_call *job) {
    if (threads > 1) {
        job->steps->parallel_for(threads, tasks, work, job);
    } else {
        work(job, 0, 0, tasks);
    }
}

static void *skip_bytes(void *memory, size_t bytes) {
    return bytes > 0 ? (char *)memory + bytes : memory; /* empty scratch may be null */
}

static void run_tasks(void *context, size_t share, size_t first, size_t end) {
    const struct conv_call *job = context;
    struct conv_buffers buffers = job->buffers;
    buffers.scratch = skip_bytes(buffers.scratch, share * job->steps->kernel_scratch_bytes);
    job->steps->run(job->packed, &buffers, first, end);
}

static void run_image(const struct conv_steps *steps, const void *packed,
                      const struct conv_buffers *image) {
    const struct conv_problem *whole = &steps->whole;
    const convoy_conv_shape *shape = &whole->shape;
    const struct conv_passes *pass = steps->pass_functions;
    float *staged_input = image->scratch;
    float *staged_output = skip_bytes(staged_input, steps->staged_input_bytes);
    float *pooled = skip_bytes(staged_output, steps->staged_output_bytes);

    struct conv_call kernel = {steps, packed, *image};
    kernel.buffers.scratch = skip_bytes(pooled, steps->pooled_bytes);
    if (steps->passes & PASS_NCHW_INPUT) {
        pass->transpose(image->input, staged_input, shape->channels, shape->height * shape->width);
        kernel.buffers.input = staged_input;
    }
    if (steps->passes & (PASS_POOL | PASS_NCHW_OUTPUT)) {
        kernel.buffers.output = staged_output;
    }
    if (steps->passes & PASS_RESIDUAL_AND_CLAMP) {
        kernel.buffers.residual = NULL;
    }
    share_out(steps->task_threads, steps->tasks, run_tasks, &kernel);

    if (steps->passes & PASS_POOL) {
        pass->pool(whole, staged_output, steps->passes & PASS_NCHW_OUTPUT ? pooled : image->output);
    }
    if (steps->passes & PASS_NCHW_OUTPUT) {
        pass->transpose(steps->passes & PASS_POOL ? pooled : staged_output, image->output,
                        pooled_height(whole) * pooled_width(whole), shape->out_channels);
    }
    /* A clamp commutes with a max-pool, so it can come last, where there are fewest values. */
    if (steps->passes & PASS_RESIDUAL_AND_CLAMP) {
        pass->finish(image->output, image->residual, output_image_floats(whole), whole->clamp);
    }
}

static void run_images(void *context, size_t share, size_t first, size_t end) {
    const struct conv_call *job = context;
    const struct conv_buffers *batch = &job->buffers;
    for (size_t index = first; index < end; index++) {
        const size_t output_start = index * output_image_floats(&job->steps->whole);
        const struct conv_buffers image = {
            .input = batch->input + index * input_image_floats(&job->steps->whole.shape),
            .residual = batch->residual ? batch->residual + output_start : NULL,
            .output = batch->output + output_start,
            .scratch = skip_bytes(batch->scratch, share * image_scratch_bytes(job->steps)),
        };
        run_image(job->steps, job->packed, &image);
    }
}

void convoy_run_staged(const struct conv_steps *steps, const void *packed,
                       const struct conv_buffers *buffers) {
    struct conv_call job = {steps, packed, *buffers};
    if (steps->passes == 0) {
        share_out(steps->task_threads, steps->tasks, run_tasks, &job);
    } else {
        share_out(steps->image_threads, steps->whole.shape.batch, run_images, &job);
    }
}
