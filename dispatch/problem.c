#include "dispatch/problem.h"

#include "core/error.h"
#include "core/size.h"
#include "dispatch/caches.h"
#include "dispatch/cpu.h"
#include "kernels/padding.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static convoy_conv_shape with_defaults(convoy_conv_shape shape) {
    shape.stride_y = size_max(shape.stride_y, 1);
    shape.stride_x = size_max(shape.stride_x, 1);
    shape.dilation_y = size_max(shape.dilation_y, 1);
    shape.dilation_x = size_max(shape.dilation_x, 1);
    shape.groups = size_max(shape.groups, 1);
    return shape;
}

static convoy_status check_dimensions(const convoy_conv_shape *shape) {
    const struct {
        const char *name;
        size_t value;
    } dimensions[] = {
        {"batch", shape->batch},
        {"channel count", shape->channels},
        {"height", shape->height},
        {"width", shape->width},
        {"output channel count", shape->out_channels},
        {"filter height", shape->filter_height},
        {"filter width", shape->filter_width},
        {"stride", size_max(shape->stride_y, shape->stride_x)},
        {"dilation", size_max(shape->dilation_y, shape->dilation_x)},
    };
    for (size_t i = 0; i < COUNT_OF(dimensions); i++) {
        if (dimensions[i].value == 0) {
            return FAIL(CONVOY_INVALID, "the %s is 0", dimensions[i].name);
        }
        if (dimensions[i].value > MAX_IMAGE_FLOATS) {
            return FAIL(CONVOY_INVALID, "the %s is too large: it overflows the limit of %zu",
                        dimensions[i].name, MAX_IMAGE_FLOATS);
        }
    }
    if (shape->channels % shape->groups != 0 || shape->out_channels % shape->groups != 0) {
        return FAIL(CONVOY_INVALID, "%zu groups do not divide %zu input and %zu output channels",
                    shape->groups, shape->channels, shape->out_channels);
    }
    return CONVOY_OK;
}

static convoy_status check_floats(const char *what, size_t a, size_t b, size_t c) {
    if (size_mul(size_mul(a, b), c) > MAX_IMAGE_FLOATS) {
        return FAIL(CONVOY_INVALID, "%s is too large: its size overflows the limit of %zu values",
                    what, MAX_IMAGE_FLOATS);
    }
    return CONVOY_OK;
}

static convoy_status size_output(struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    TRY(check_dimensions(shape));
    const size_t height = size_add(shape->height, size_add(shape->pad_top, shape->pad_bottom));
    const size_t width = size_add(shape->width, size_add(shape->pad_left, shape->pad_right));
    TRY(check_floats("the padded input image", shape->channels, height, width));
    TRY(check_floats("the set of weights", size_mul(shape->filter_height, shape->filter_width),
                     shape->channels / shape->groups, shape->out_channels));

    const size_t reach_y = size_add(size_mul(shape->filter_height - 1, shape->dilation_y), 1);
    const size_t reach_x = size_add(size_mul(shape->filter_width - 1, shape->dilation_x), 1);
    if (reach_y > height || reach_x > width) {
        return FAIL(CONVOY_INVALID,
                    "the filter spans %zux%zu, more than the padded input's %zux%zu", reach_y,
                    reach_x, height, width);
    }
    problem->out_height = (height - reach_y) / shape->stride_y + 1;
    problem->out_width = (width - reach_x) / shape->stride_x + 1;
    TRY(check_floats("the output image", shape->out_channels, problem->out_height,
                     problem->out_width));

    /* This keeps counts of bytes and of operations well inside 64 bits. */
    const size_t outputs = shape->out_channels * problem->out_height * problem->out_width;
    const size_t work =
        size_add(size_mul(outputs, conv_depth(shape)), input_image_floats(&problem->shape));
    if (size_mul(work, shape->batch) > PTRDIFF_MAX / sizeof(float)) {
        return FAIL(CONVOY_INVALID, "the convolution is too large: its operation count overflows");
    }
    return CONVOY_OK;
}

static convoy_status read_activation(const convoy_conv_options *options,
                                     struct activation *activation) {
    const convoy_activation kind = options->activation;
    *activation = (struct activation){kind, options->activation_alpha, options->activation_beta};
    if (kind != CONVOY_ACTIVATION_NONE && !convoy_activation_facts(kind)) {
        return FAIL(CONVOY_INVALID, "%d is not a convoy_activation", (int)kind);
    }
    if (!isfinite(activation->alpha) || !isfinite(activation->beta)) {
        return FAIL(CONVOY_INVALID, "the activation's alpha and beta, %g and %g, must be finite",
                    activation->alpha, activation->beta);
    }
    const bool hard =
        kind == CONVOY_ACTIVATION_HARD_SWISH || kind == CONVOY_ACTIVATION_HARD_SIGMOID;
    if (hard && activation->alpha == 0 && activation->beta == 0) {
        *activation = (struct activation){kind, 1.0F / 6, 0.5F};
    }
    return CONVOY_OK;
}

static convoy_status add_fusion(const convoy_conv_options *options, struct conv_problem *problem) {
    if (options->clamp) {
        if (!(options->clamp_min <= options->clamp_max)) {
            return FAIL(CONVOY_INVALID, "the clamp from %g to %g is not a range",
                        options->clamp_min, options->clamp_max);
        }
        problem->epilogue.clamp = (struct clamp){options->clamp_min, options->clamp_max};
    }
    TRY(read_activation(options, &problem->epilogue.activation));
    problem->pool_height = size_max(options->pool_height, 1);
    problem->pool_width = size_max(options->pool_width, 1);
    if (problem->pool_height > problem->out_height || problem->pool_width > problem->out_width) {
        return FAIL(CONVOY_INVALID, "the %zux%zu pool is larger than the %zux%zu output",
                    problem->pool_height, problem->pool_width, problem->out_height,
                    problem->out_width);
    }
    problem->epilogue.residual = options->residual;
    if (problem->epilogue.residual && has_pool(problem)) {
        return FAIL(CONVOY_UNSUPPORTED, "a residual cannot be fused together with a pool");
    }
    return CONVOY_OK;
}

/* With one channel or one pixel, the two layouts are the same bytes. */
static convoy_status read_layout(convoy_layout given, size_t channels, size_t pixels,
                                 convoy_layout *layout) {
    if (given != CONVOY_NHWC && given != CONVOY_NCHW) {
        return FAIL(CONVOY_INVALID, "layout %d is neither CONVOY_NHWC nor CONVOY_NCHW", (int)given);
    }
    *layout = channels == 1 || pixels == 1 ? CONVOY_NHWC : given;
    return CONVOY_OK;
}

/* A large output has left the second-level cache since its buffer was last used. */
static void judge_output(struct conv_problem *problem) {
    const size_t elements = size_mul(problem->shape.batch, output_image_step(problem));
    problem->cold_output =
        elements > problem->caches.second_level / 2 / output_element_bytes(problem);
}

convoy_status convoy_make_request(const convoy_conv_shape *shape,
                                  const convoy_conv_options *options,
                                  struct conv_request *request) {
    *request = (struct conv_request){.problem = {.shape = with_defaults(*shape),
                                                 .input_stride = shape->channels,
                                                 .output_stride = shape->out_channels,
                                                 .epilogue = NO_EPILOGUE,
                                                 .threads = 1,
                                                 .caches = convoy_cpu_caches(),
                                                 .core = convoy_cpu_core()}};
    struct conv_problem *problem = &request->problem;
    TRY(size_output(problem));
    TRY(add_fusion(options, problem));
    judge_output(problem);
    TRY(read_layout(options->input_layout, shape->channels, shape->height * shape->width,
                    &problem->input_layout));
    return read_layout(options->output_layout, shape->out_channels,
                       pooled_height(problem) * pooled_width(problem), &request->output_layout);
}

convoy_status convoy_set_strides(struct conv_request *request, size_t input_stride,
                                 size_t output_stride) {
    struct conv_problem *problem = &request->problem;
    const convoy_conv_shape *shape = &problem->shape;
    if (input_stride < shape->channels || output_stride < shape->out_channels ||
        (input_stride > shape->channels && problem->input_layout == CONVOY_NCHW) ||
        (output_stride > shape->out_channels && request->output_layout == CONVOY_NCHW)) {
        return FAIL(CONVOY_INVALID, "pixel strides of %zu and %zu do not suit the images",
                    input_stride, output_stride);
    }
    TRY(check_floats("the strided input image", input_stride,
                     shape->height + shape->pad_top + shape->pad_bottom,
                     shape->width + shape->pad_left + shape->pad_right));
    TRY(check_floats("the strided output image", output_stride, problem->out_height,
                     problem->out_width));
    problem->input_stride = input_stride;
    problem->output_stride = output_stride;
    judge_output(problem);
    return CONVOY_OK;
}

bool convoy_request_band(const struct conv_request *whole, size_t first_row, size_t rows,
                         struct conv_request *band, size_t *first_input_row) {
    const convoy_conv_shape *shape = &whole->problem.shape;
    const size_t pool = whole->problem.pool_height;
    const size_t span =
        input_span(rows * pool, shape->stride_y, shape->filter_height, shape->dilation_y);
    const struct overlap input =
        overlap_of(first_row * pool * shape->stride_y, span, shape->pad_top, shape->height);
    *band = *whole;
    band->problem.out_height = rows * pool;
    band->problem.shape.batch = 1;
    band->problem.shape.height = input.inside;
    band->problem.shape.pad_top = input.before;
    band->problem.shape.pad_bottom = span - input.before - input.inside;
    *first_input_row = input.source;
    return input.inside > 0;
}

static void add_word(char text[FUSION_TEXT_BYTES], const char *word) {
    const size_t used = strlen(text);
    snprintf(text + used, FUSION_TEXT_BYTES - used, "%s%s", used && *word ? "+" : "", word);
}

char *convoy_fusion_text(const struct conv_request *request, char text[FUSION_TEXT_BYTES]) {
    const struct conv_problem *problem = &request->problem;
    const struct epilogue *epilogue = &problem->epilogue;
    const struct quantized_form *form = &problem->quantized;
    char pool[48];
    snprintf(pool, sizeof pool, "pool%zux%zu", problem->pool_height, problem->pool_width);
    text[0] = '\0';
    add_word(text, problem->type == ELEMENT_FLOAT32 ? "" : element_name(problem->type));
    add_word(text, form->wide_weights ? "wide" : "");
    add_word(text, form->signed_input ? "signed-in" : "");
    add_word(text, problem->input_layout == CONVOY_NCHW ? "nchw-in" : "");
    add_word(text, problem->prologue.kind == PROLOGUE_GATE ? "gate-in" : "");
    add_word(text, problem->prologue.kind == PROLOGUE_NORMALIZE ? "normalize-in" : "");
    add_word(text, epilogue->residual ? "residual" : "");
    add_word(text, form->rounds_twice && !epilogue->residual ? "rescale" : "");
    add_word(text, form->has_shifts ? "shifts" : "");
    add_word(text, form->has_table ? "table" : "");
    add_word(text, form->gives_sums ? "sums" : "");
    add_word(text, has_clamp(epilogue->clamp) ? "clamp" : "");
    add_word(text, has_activation(epilogue)
                       ? convoy_activation_facts(epilogue->activation.kind)->name
                       : "");
    add_word(text, has_pool(problem) ? pool : "");
    add_word(text, form->signed_output ? "signed-out" : "");
    add_word(text, request->output_layout == CONVOY_NCHW ? "nchw-out" : "");
    add_word(text, text[0] ? "" : "plain");
    return text;
}
