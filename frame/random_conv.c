#include "frame/random_conv.h"

#include "core/error.h"
#include "dispatch/check/byte_data.h"
#include "dispatch/create.h"
#include "frame/tensor.h"

static convoy_status draw_floats(const struct conv_problem *problem,
                                 struct conv_operands *operands) {
    const bool has_residual = problem->epilogue.residual;
    *operands = (struct conv_operands){
        .weights = random_floats(weight_floats(&problem->shape), 1),
        .bias = random_floats(problem->shape.out_channels, 2),
        .input = random_floats(batch_input_floats(problem), 3),
        .slopes = random_floats(problem->shape.out_channels, 4),
        .residual = has_residual ? random_floats(batch_output_floats(problem), 5) : NULL};
    const bool whole = operands->weights && operands->bias && operands->input && operands->slopes &&
                       (operands->residual || !has_residual);
    return whole ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

convoy_status create_random_conv(const struct conv_description *description,
                                 convoy_dispatcher *dispatcher, const char *kernel,
                                 struct conv_operands *operands, convoy_conv **conv) {
    struct conv_request request;
    convoy_conv_options options = description->fusion;
    TRY(convoy_described_request(description, &request));
    if (description->type == ELEMENT_INT8) {
        TRY(convoy_draw_bytes(&request.problem, BYTES_RANDOM, 0, operands));
        options.clamp = false; /* the quantisation holds these two */
        options.activation = CONVOY_ACTIVATION_NONE;
    } else {
        TRY(draw_floats(&request.problem, operands));
    }
    options.dispatcher = dispatcher;
    options.kernel = kernel;
    options.activation_slopes = operands->slopes;
    return convoy_conv_create_in(&(struct conv_setting){.quantization = operands->quantization},
                                 &description->shape, operands->weights, operands->bias, &options,
                                 conv);
}
