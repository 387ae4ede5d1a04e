#include "dispatch/stages.h"

static void *skip_bytes(void *memory, size_t bytes) {
    return bytes > 0 ? (char *)memory + bytes : memory; /* empty scratch may be null */
}

static void run_image(const struct conv_stages *stages, const struct operands *image) {
    const struct conv_problem *whole = &stages->whole;
    const convoy_conv_shape *shape = &whole->shape;
    const struct conv_passes *pass = stages->pass_functions;
    const struct image_layout input = {shape->height * shape->width, shape->channels,
                                       whole->input_layout, whole->input_stride,
                                       whole->quantized.signed_input};
    const struct image_layout output = {pooled_height(whole) * pooled_width(whole),
                                        shape->out_channels, stages->output_layout,
                                        whole->output_stride, whole->quantized.signed_output};
    const bool pools = stages->passes & PASS_POOL, scatters = stages->passes & PASS_SCATTER;
    void *gathered = image->scratch;
    void *result = skip_bytes(gathered, stages->input_bytes);
    void *spare = skip_bytes(result, stages->output_bytes);

    struct operands kernel = *image;
    kernel.output = pools || scatters ? result : image->output;
    kernel.scratch = skip_bytes(spare, stages->spare_bytes);
    if (stages->passes & PASS_GATHER) {
        pass->gather(input, image->inputs[CONV_INPUT], gathered);
        if (whole->prologue.kind != PROLOGUE_NONE) {
            pass->prologue(whole, image, gathered);
        }
        kernel.inputs[CONV_INPUT] = gathered;
    }
    if (scatters && whole->epilogue.residual) {
        pass->gather(output, image->inputs[CONV_RESIDUAL], spare);
        kernel.inputs[CONV_RESIDUAL] = spare;
    }
    run_job(&stages->kernel, &kernel);
    if (stages->passes & PASS_FINISH) {
        pass->finish(&stages->finish, &stages->kernel_part, &kernel);
    }
    if (pools) {
        pass->pool(whole, result, scatters ? spare : image->output);
    }
    if (scatters) {
        pass->scatter(output, pools ? spare : result, image->output);
    }
}

void convoy_run_stages(const void *plan, const struct operands *operands, size_t first,
                       size_t end) {
    const struct conv_stages *stages = plan;
    const struct conv_problem *whole = &stages->whole;
    for (size_t index = first; index < end; index++) {
        const size_t input_start = index * input_image_step(whole) * element_bytes(whole->type);
        const size_t output_start = index * output_image_step(whole) * output_element_bytes(whole);
        struct operands image = *operands;
        image.inputs[CONV_INPUT] = (const char *)operands->inputs[CONV_INPUT] + input_start;
        image.output = (char *)operands->output + output_start;
        if (whole->epilogue.residual) {
            image.inputs[CONV_RESIDUAL] =
                (const char *)operands->inputs[CONV_RESIDUAL] + output_start;
        }
        if (whole->prologue.kind == PROLOGUE_GATE) {
            image.inputs[CONV_SCALES] =
                (const float *)operands->inputs[CONV_SCALES] + index * whole->shape.channels;
        }
        run_image(stages, &image);
    }
}
