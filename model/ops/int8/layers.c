/* 8-bit convolutions and products, through the dispatcher. */
#include "core/memory.h"
#include "model/ops/conv.h"
#include "model/ops/int8/step.h"

/* The weights as filters, less their zero points. `positions` is null, or as convoy_rows_view gives
 * them. Null if memory runs out. */
static int16_t *gather_filters(const struct node *node, const size_t *positions) {
    const struct encoding *weights = node->inputs[1]->encoding;
    const size_t channels = node->int8->layer.shape.out_channels;
    const size_t depth = shape_count(&weights->integers.shape) / channels;
    const bool by_columns = positions && !convoy_int_attribute(node, "transB", 0);
    const uint8_t flip = weights->integers.type == CONVOY_INT8 ? 0x80 : 0;
    int16_t *filters = convoy_allocate(channels * depth, sizeof *filters);
    for (size_t channel = 0; filters && channel < channels; channel++) {
        const int zero_point = weights->zero_points[weights->count > 1 ? channel : 0] + flip;
        const uint8_t *from =
            (const uint8_t *)weights->integers.data + channel * (by_columns ? 1 : depth);
        int16_t *to = filters + channel * depth;
        for (size_t k = 0; !positions && k < depth; k++) {
            to[k] = (int16_t)((from[k] ^ flip) - zero_point);
        }
        for (size_t k = 0; positions && k < depth; k++) {
            to[positions[k]] =
                (int16_t)((from[k * (by_columns ? channels : 1)] ^ flip) - zero_point);
        }
    }
    return filters;
}

static convoy_status emit(struct planner *planner, const struct node *node,
                          convoy_layout input_layout, const size_t *positions,
                          struct conv_views views) {
    const struct int8_layer *layer = &node->int8->layer;
    const struct table *table = node->int8->table;
    struct conv_quantization quantization = layer->quantization;
    uint8_t entries[TABLE_BYTES];
    for (size_t i = 0; table && i < TABLE_BYTES; i++) {
        entries[i] = byte_at(table, i);
    }
    quantization.form.has_table = table != NULL;
    quantization.table = table ? entries : NULL;
    views.quantization = &quantization;
    int16_t *filters = is_already_packed(node) ? NULL : gather_filters(node, positions);
    if (!filters && !is_already_packed(node)) {
        return FAIL_OUT_OF_MEMORY();
    }
    const convoy_conv_options options = {.input_layout = input_layout,
                                         .pool_height = layer->pool_height,
                                         .pool_width = layer->pool_width};
    const convoy_status status =
        convoy_emit_conv(planner, &layer->shape, filters, layer->bias, options, views);
    convoy_release(filters);
    TRY(status);
    struct value *result = node->outputs[0];
    if (views.residual && result->exclusive && layer->residual->type == result->type &&
        same_shape(&layer->residual->shape, &result->shape) &&
        convoy_may_overwrite(planner, layer->residual) && convoy_write_over_residual(planner)) {
        result->view = *views.residual;
    }
    return CONVOY_OK;
}

/* Null without one. It lacks the result's shape only in a reshaped model, and then `room` takes it
 * broadcast. */
static convoy_status whole_residual(struct planner *planner, const struct node *node,
                                    struct value *room, struct value **residual) {
    const struct shape *shape = &node->outputs[0]->shape;
    *residual = node->int8->layer.residual;
    if (*residual && !same_shape(&(*residual)->shape, shape)) {
        struct view view;
        TRY(convoy_strided_view(planner, *residual, &view));
        view = convoy_view_broadcast(&view, shape);
        *room = temporary(&view);
        *residual = room;
    }
    return CONVOY_OK;
}

static convoy_status lower_conv(struct planner *planner, struct node *node) {
    struct value room, *residual, *result = node->outputs[0];
    struct view input, residual_view;
    convoy_layout layout;
    TRY(convoy_conv_input_view(planner, node->inputs[0], &input, &layout));
    TRY(whole_residual(planner, node, &room, &residual));
    TRY(convoy_conv_result_views(planner, result, residual, &residual_view));
    return emit(planner, node, layout, NULL,
                (struct conv_views){.input = &input,
                                    .out = &result->view,
                                    .residual = residual ? &residual_view : NULL,
                                    .input_stride = convoy_pixel_stride(&input),
                                    .output_stride = convoy_pixel_stride(&result->view)});
}

static convoy_status lower_dense(struct planner *planner, struct node *node) {
    struct value room, *residual, *result = node->outputs[0];
    struct view input, residual_view;
    const size_t *positions;
    TRY(convoy_rows_view(planner, node->inputs[0], node->int8->layer.shape.channels, &input,
                         &positions));
    TRY(whole_residual(planner, node, &room, &residual));
    TRY(residual ? convoy_ordered_view(planner, residual, convoy_row_major(), &residual_view)
                 : CONVOY_OK);
    TRY(convoy_new_view(planner, result->type, &result->shape, convoy_row_major(), &result->view));
    result->exclusive = true;
    return emit(planner, node, CONVOY_NHWC, positions,
                (struct conv_views){.input = &input,
                                    .out = &result->view,
                                    .residual = residual ? &residual_view : NULL,
                                    .unrelated_pixels = true});
}

static bool has_lasting_numbers(const struct node *node) {
    return !node->int8->varies;
}

/* Only the weights of a small product are packed for each shape, to match the order of its input.
 */
static bool dense_can_share(const struct node *node) {
    enum {
        SMALL = 1 << 14
    };
    return has_lasting_numbers(node) && shape_count(&node->inputs[1]->shape) >= SMALL;
}

const struct op convoy_int8_conv_op = {.name = "QLinearConv",
                                       .lower = lower_conv,
                                       .traits = PACKS_WEIGHTS,
                                       .can_share = has_lasting_numbers};
const struct op convoy_int8_dense_op = {
    .name = "QGemm", .lower = lower_dense, .traits = PACKS_WEIGHTS, .can_share = dense_can_share};
