#include "model/ops/window.h"

#define NO_VOLUMES "only 1-D and 2-D images are supported"

const char *convoy_refuses_volumes(const struct node *node) {
    return convoy_ints_attribute(node, "kernel_shape").count > 2 ? NO_VOLUMES : NULL;
}

/* The bound keeps every sum and product of two such numbers from overflowing. */
static convoy_status read_numbers(const struct node *node, const char *name, int64_t least,
                                  size_t *const *numbers, size_t count) {
    const struct ints ints = convoy_ints_attribute(node, name);
    if (ints.count && ints.count != count) {
        return FAIL(CONVOY_INVALID, "%s has %zu values, not %zu", name, ints.count, count);
    }
    for (size_t i = 0; i < ints.count; i++) {
        if (int_at(ints, i) < least || int_at(ints, i) > INT32_MAX) {
            return FAIL(CONVOY_INVALID, "%s holds %" PRId64 ", which is out of range", name,
                        int_at(ints, i));
        }
        *numbers[i] = (size_t)int_at(ints, i);
    }
    return CONVOY_OK;
}

static bool is_line(const struct node *node) {
    return node->inputs[0]->shape.rank == 3;
}

convoy_status convoy_read_pair(const struct node *node, const char *name, int64_t least, size_t *y,
                               size_t *x) {
    size_t *const numbers[] = {y, x};
    return read_numbers(node, name, least, numbers + is_line(node), 2 - is_line(node));
}

convoy_status convoy_read_output_shape(const struct node *node, size_t *height, size_t *width) {
    const size_t rank = node->inputs[0]->shape.rank;
    if (convoy_ints_attribute(node, "output_shape").count != rank) {
        return convoy_read_pair(node, "output_shape", 1, height, width);
    }
    size_t unused; /* the input and the weights decide the batch and the channels */
    size_t *const numbers[] = {&unused, &unused, is_line(node) ? width : height, width};
    return read_numbers(node, "output_shape", 1, numbers, rank);
}

static convoy_status read_padding(const struct node *node, struct windows *windows) {
    static const char *const modes[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    const int mode = convoy_choice_attribute(node, "auto_pad", modes);
    if (mode < 0) {
        return FAIL(CONVOY_INVALID, "auto_pad is \"%s\"",
                    convoy_text_attribute(node, "auto_pad", ""));
    }
    windows->auto_pad = (enum auto_pad)mode;
    if (mode != PAD_AS_GIVEN) {
        return CONVOY_OK;
    }
    struct window *y = &windows->y, *x = &windows->x;
    size_t *const line[] = {&x->pad_before, &x->pad_after};
    size_t *const image[] = {&y->pad_before, &x->pad_before, &y->pad_after, &x->pad_after};
    return is_line(node) ? read_numbers(node, "pads", 0, line, COUNT_OF(line))
                         : read_numbers(node, "pads", 0, image, COUNT_OF(image));
}

static convoy_status read_taps(const struct node *node, const struct value *weights,
                               struct windows *windows) {
    TRY(convoy_read_pair(node, "kernel_shape", 1, &windows->y.taps, &windows->x.taps));
    const bool stated = convoy_ints_attribute(node, "kernel_shape").count > 0;
    if (!weights) {
        return stated ? CONVOY_OK : FAIL(CONVOY_INVALID, "it has no kernel_shape");
    }
    const struct shape *shape = &weights->shape;
    const size_t height = is_line(node) ? 1 : dim_from_end(shape, 1),
                 width = dim_from_end(shape, 0);
    if (shape->rank != node->inputs[0]->shape.rank ||
        (stated && (height != windows->y.taps || width != windows->x.taps))) {
        return FAIL(CONVOY_INVALID,
                    "weights of %s fit neither its input of %s nor its kernel_shape",
                    convoy_shape_text(shape).text, convoy_shape_text(&node->inputs[0]->shape).text);
    }
    windows->y.taps = height;
    windows->x.taps = width;
    return CONVOY_OK;
}

convoy_status convoy_read_windows(const struct node *node, const struct value *weights,
                                  struct windows *windows) {
    const struct shape *input = &node->inputs[0]->shape;
    if (input->rank > 4) {
        return FAIL(CONVOY_UNSUPPORTED, NO_VOLUMES);
    }
    if (input->rank < 3) {
        return FAIL(CONVOY_INVALID, "its input of %s is not an image",
                    convoy_shape_text(input).text);
    }
    if (dims_product(input, 2, input->rank) == 0 || (weights && !shape_count(&weights->shape))) {
        return FAIL(CONVOY_UNSUPPORTED, "images and filters without elements are not supported");
    }
    const struct window unit = {.size = 1, .taps = 1, .stride = 1, .dilation = 1};
    *windows = (struct windows){.y = unit, .x = unit};
    windows->y.size = is_line(node) ? 1 : input->dims[2];
    windows->x.size = dim_from_end(input, 0);
    TRY(read_taps(node, weights, windows));
    TRY(convoy_read_pair(node, "strides", 1, &windows->y.stride, &windows->x.stride));
    TRY(convoy_read_pair(node, "dilations", 1, &windows->y.dilation, &windows->x.dilation));
    return read_padding(node, windows);
}

static convoy_status slide(struct window *window, enum auto_pad auto_pad, bool round_up) {
    const size_t reach = window_reach(window), stride = window->stride;
    if (auto_pad == PAD_SAME_UPPER || auto_pad == PAD_SAME_LOWER) {
        const size_t covered = (divide_up(window->size, stride) - 1) * stride + reach;
        const size_t padding = size_max(covered, window->size) - window->size;
        window->pad_before = (padding + (auto_pad == PAD_SAME_LOWER)) / 2;
        window->pad_after = padding - window->pad_before;
    }
    const size_t padded = window->pad_before + window->size + window->pad_after;
    const size_t overhang = round_up && auto_pad == PAD_AS_GIVEN ? stride - 1 : 0;
    if (padded + overhang < reach) {
        return FAIL(CONVOY_INVALID, "its window of %zu is larger than the padded input of %zu",
                    reach, padded);
    }
    window->out_size = (padded + overhang - reach) / stride + 1;
    /* Rounding up never adds a window that starts beyond the image. */
    if (round_up && (window->out_size - 1) * stride >= window->pad_before + window->size) {
        window->out_size--;
    }
    return CONVOY_OK;
}

convoy_status convoy_slide_windows(const struct node *node, const struct value *weights,
                                   struct windows *windows) {
    TRY(convoy_read_windows(node, weights, windows));
    const bool round_up = convoy_int_attribute(node, "ceil_mode", 0) != 0;
    TRY(slide(&windows->y, windows->auto_pad, round_up));
    return slide(&windows->x, windows->auto_pad, round_up);
}

struct shape convoy_windowed_shape(const struct node *node, size_t channels,
                                   const struct windows *windows) {
    struct shape shape = node->inputs[0]->shape;
    shape.dims[1] = channels;
    shape.dims[2] = windows->y.out_size;
    shape.dims[shape.rank - 1] = windows->x.out_size;
    return shape;
}

bool convoy_has_lasting_weights(const struct node *node) {
    return !node->inputs[1]->varies && !(operand(node, 2) && node->inputs[2]->varies);
}

convoy_status convoy_read_groups(const struct node *node, size_t *groups) {
    const int64_t given = convoy_int_attribute(node, "group", 1);
    const size_t filters = node->inputs[1]->shape.dims[0];
    if (given < 1 || filters % (size_t)given != 0) {
        return FAIL(CONVOY_INVALID, "%" PRId64 " groups do not divide %zu channels", given,
                    filters);
    }
    *groups = (size_t)given;
    return CONVOY_OK;
}

convoy_status convoy_check_bias(const struct node *node, size_t out_channels) {
    const struct value *bias = operand(node, 2);
    if (bias && shape_count(&bias->shape) != out_channels) {
        return FAIL(CONVOY_INVALID, "a bias of %s does not fit %zu output channels",
                    convoy_shape_text(&bias->shape).text, out_channels);
    }
    return CONVOY_OK;
}
