/* QuantizeLinear and DequantizeLinear, as steps of their own. */
#include "model/ops/quantize.h"

#include "kernels/tensor/quantized.h"
#include "model/passes/rewrite.h"

enum {
    SCALE = 1,
    ZERO_POINT
};

convoy_status convoy_check_scale(const struct value *scale) {
    if (onnx_type(scale) != CONVOY_FLOAT32) {
        return FAIL(scale->type == CONVOY_FLOAT32 ? CONVOY_UNSUPPORTED : CONVOY_INVALID,
                    "its scale \"%s\" is %s, not float32 or float16", scale->name,
                    convoy_type_name(onnx_type(scale)));
    }
    const float *numbers = scale->data ? scale->data : scale->given_floats;
    for (size_t i = 0; numbers && i < shape_count(&scale->shape); i++) {
        const float number = numbers[i];
        if (!(number > 0 && isfinite(number))) {
            return FAIL(CONVOY_INVALID,
                        "its scale \"%s\" holds %g, but must be positive and finite", scale->name,
                        number);
        }
    }
    return CONVOY_OK;
}

static bool is_single(const struct value *value) {
    return shape_count(&value->shape) == 1;
}

convoy_status convoy_check_zero_point(const struct value *zero_point, const struct value *scale,
                                      int type) {
    if (zero_point && onnx_type(zero_point) != type) {
        return FAIL(CONVOY_INVALID, "its zero point \"%s\" is %s, not %s", zero_point->name,
                    convoy_type_name(onnx_type(zero_point)), convoy_type_name(type));
    }
    if (!zero_point || !scale || same_shape(&zero_point->shape, &scale->shape) ||
        (is_single(zero_point) && is_single(scale))) {
        return CONVOY_OK;
    }
    return FAIL(CONVOY_INVALID,
                "its zero point \"%s\" must have the shape of its scale: %s, not %s",
                zero_point->name, convoy_shape_text(&scale->shape).text,
                convoy_shape_text(&zero_point->shape).text);
}

static int32_t zero_point_at(const struct node *node, size_t position) {
    const struct value *given = operand(node, ZERO_POINT);
    return given ? (int32_t)convoy_element(onnx_type(given), given->data, position) : 0;
}

static bool has_known_numbers(const struct node *node) {
    return node->inputs[SCALE]->data &&
           (!operand(node, ZERO_POINT) || node->inputs[ZERO_POINT]->data);
}

bool convoy_as_quantization(const struct node *node, struct quantization *quantization) {
    if (!(is_op(node, "QuantizeLinear") || is_op(node, "DequantizeLinear")) ||
        !has_known_numbers(node) || !is_single(node->inputs[SCALE])) {
        return false;
    }
    *quantization =
        (struct quantization){*(const float *)node->inputs[SCALE]->data, zero_point_at(node, 0)};
    return true;
}

/* Zero unless runs of positions along the axis share a scale. */
static int64_t block_size(const struct node *node) {
    return is_single(node->inputs[SCALE]) ? 0 : convoy_int_attribute(node, "block_size", 0);
}

static convoy_status read_axis(const struct node *node, size_t *axis) {
    return convoy_resolve_axis(convoy_int_attribute(node, "axis", 1), node->inputs[0]->shape.rank,
                               axis);
}

static convoy_status check_numbers(const struct node *node, int type) {
    const struct shape *input = &node->inputs[0]->shape;
    const struct value *scale = node->inputs[SCALE];
    TRY(convoy_check_scale(scale));
    TRY(convoy_check_zero_point(operand(node, ZERO_POINT), scale, type));
    if (is_single(scale)) {
        return CONVOY_OK;
    }
    size_t axis;
    TRY(read_axis(node, &axis));
    const int64_t block = block_size(node);
    if (block < 0 || block > INT32_MAX) {
        return FAIL(CONVOY_INVALID, "a block_size of %" PRId64 " is out of range", block);
    }
    struct shape fitting = {1, {input->dims[axis]}};
    if (block) {
        fitting = *input;
        fitting.dims[axis] = divide_up(input->dims[axis], (size_t)block);
    }
    if (!same_shape(&scale->shape, &fitting)) {
        return FAIL(CONVOY_INVALID, "its scale \"%s\" of %s does not fit axis %zu of %s",
                    scale->name, convoy_shape_text(&scale->shape).text, axis,
                    convoy_shape_text(input).text);
    }
    return CONVOY_OK;
}

static convoy_status infer_quantize(struct graph *graph, struct node *node) {
    const struct value *zero_point = operand(node, ZERO_POINT);
    int64_t type = convoy_int_attribute(node, "output_dtype", 0);
    if (!type) {
        type = zero_point ? onnx_type(zero_point) : CONVOY_UINT8;
    }
    if (type != CONVOY_UINT8 && type != CONVOY_INT8) {
        return FAIL(is_tensor_type(type) ? CONVOY_INVALID : CONVOY_UNSUPPORTED,
                    "its %s is %s, not uint8 or int8",
                    zero_point && onnx_type(zero_point) == type ? "zero point" : "output_dtype",
                    convoy_type_name(type));
    }
    TRY(check_numbers(node, (int)type));
    node->outputs[0]->type = (convoy_type)type;
    return convoy_infer_same(graph, node);
}

/* The floats are worked out only if something reads them: see struct encoding. */
static convoy_status keep_encoded(struct graph *graph, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    const struct value *scale = node->inputs[SCALE];
    const size_t count = shape_count(&scale->shape);
    size_t axis = 0;
    TRY(count == 1 ? CONVOY_OK : read_axis(node, &axis));
    struct encoding *encoding = convoy_heap_allocate(&graph->heap, 1, sizeof *encoding);
    int32_t *zero_points = convoy_heap_allocate(&graph->heap, count, sizeof *zero_points);
    const float *scales = convoy_heap_copy(&graph->heap, scale->data, value_bytes(scale));
    if (!encoding || !zero_points || !scales) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        zero_points[i] = zero_point_at(node, i);
    }
    *encoding = (struct encoding){
        {.type = input->type, .shape = input->shape}, scales, zero_points, count, axis};
    convoy_share_data(&encoding->integers, input);
    output->encoding = encoding;
    output->data = ENCODED_DATA;
    output->home = HOME_GRAPH;
    return CONVOY_OK;
}

convoy_status convoy_transpose_encoded(struct graph *graph, struct node *node, size_t new_axis) {
    const struct value *input = node->inputs[0];
    struct encoding *encoding = convoy_heap_copy(&graph->heap, input->encoding, sizeof *encoding);
    struct value *integers, *output = node->outputs[0];
    if (!encoding) {
        return CONVOY_OUT_OF_MEMORY;
    }
    TRY(convoy_add_value(graph, input, encoding->integers.type, &integers));
    integers->data = encoding->integers.data;
    TRY(convoy_add_node(graph, node, NODE_LIKE(node, {integers}), &integers));
    encoding->integers = *integers;
    encoding->axis = new_axis;
    output->encoding = encoding;
    output->data = ENCODED_DATA;
    output->home = HOME_GRAPH;
    return CONVOY_OK;
}

static convoy_status infer_dequantize(struct graph *graph, struct node *node) {
    const struct value *input = node->inputs[0];
    struct value *output = node->outputs[0];
    const bool is_constant = input->data && has_known_numbers(node);
    if ((input->type != CONVOY_UINT8 && input->type != CONVOY_INT8 &&
         input->type != CONVOY_INT32) ||
        (input->foreign_type && !is_constant)) {
        return FAIL(CONVOY_UNSUPPORTED, "its input \"%s\" is %s, not uint8, int8 or int32",
                    input->name, convoy_type_name(onnx_type(input)));
    }
    const int64_t type = convoy_int_attribute(node, "output_dtype", 0);
    if (type && type != CONVOY_FLOAT32 && type != CONVOY_FLOAT16) {
        return FAIL(CONVOY_UNSUPPORTED, "its output_dtype is %s, not float32 or float16",
                    convoy_type_name(type));
    }
    TRY(check_numbers(node, onnx_type(input)));
    output->type = CONVOY_FLOAT32;
    output->half = type ? type == CONVOY_FLOAT16 : output->half;
    output->shape = input->shape;
    return is_constant && !block_size(node) && shape_count(&input->shape)
               ? keep_encoded(graph, node)
               : CONVOY_OK;
}

/* With a scale for each element, a node with blocks is one along the axis of a flat tensor. */
static convoy_status expand_blocks(struct graph *graph, struct node *node) {
    const size_t block = (size_t)block_size(node);
    if (!block) {
        return CONVOY_OK;
    }
    const struct shape *shape = &node->inputs[0]->shape;
    size_t axis;
    TRY(read_axis(node, &axis));
    int32_t *blocks = convoy_heap_allocate(&graph->heap, shape->dims[axis], sizeof *blocks);
    if (!blocks) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < shape->dims[axis]; i++) {
        blocks[i] = (int32_t)(i / block);
    }
    const int64_t type = convoy_int_attribute(node, "output_dtype", 0);
    struct new_node flat = {
        .op = node->op->name,
        .attributes = {INT_ATTRIBUTE("axis", 0), INT_ATTRIBUTE("output_dtype", type)}};
    struct value *indices, *result;
    TRY(convoy_add_constant(graph, CONVOY_INT32, &(struct shape){1, {shape->dims[axis]}}, blocks,
                            &indices));
    for (size_t i = 0; i < node->input_count && node->inputs[i]; i++) {
        struct value **value = &flat.inputs[i];
        *value = node->inputs[i];
        if (i >= SCALE) {
            TRY(convoy_add_node(graph, node,
                                NODE("Gather", {*value, indices},
                                     .attributes = {INT_ATTRIBUTE("axis", (int64_t)axis)}),
                                value));
        }
        TRY(convoy_add_reshape(graph, node, (struct shape){1, {shape_count(shape)}}, value));
    }
    TRY(convoy_add_node(graph, node, &flat, &result));
    TRY(convoy_add_reshape(graph, node, *shape, &result));
    return convoy_replace_node(graph, node, NODE("Identity", {result}));
}

static convoy_status lower(struct planner *planner, struct node *node) {
    struct value *input = node->inputs[0], *output = node->outputs[0];
    struct value *zero_point = operand(node, ZERO_POINT);
    const bool quantizes = input->type == CONVOY_FLOAT32;
    struct quantize_params params = {.axis = {1, 1, shape_count(&input->shape)},
                                     .type = quantizes ? output->type : input->type};
    struct view view, scales, zero_points;
    if (is_single(node->inputs[SCALE])) {
        TRY(convoy_packed_view(planner, input, &view));
    } else {
        size_t axis;
        TRY(read_axis(node, &axis));
        TRY(convoy_ordered_view(planner, input, convoy_natural_order(input), &view));
        params.axis = convoy_view_along(&view, axis);
    }
    TRY(convoy_ordered_view(planner, node->inputs[SCALE], convoy_row_major(), &scales));
    TRY(zero_point ? convoy_ordered_view(planner, zero_point, convoy_row_major(), &zero_points)
                   : CONVOY_OK);
    TRY(convoy_new_view(planner, output->type, &view.shape, convoy_memory_order(&view),
                        &output->view));
    output->exclusive = true;
    return convoy_emit(planner,
                       (struct call){.kernel = quantizes ? KERNEL(quantize) : KERNEL(dequantize),
                                     PARAMS(params),
                                     .a = &view,
                                     .b = &scales,
                                     .c = zero_point ? &zero_points : NULL,
                                     .out = &output->view,
                                     .operations = shape_count(&input->shape)});
}

#define ATTRIBUTES "axis:i block_size:i output_dtype:i"

/* QuantizeLinear is not JUMPS: a step of its rounding is noise that the model was made to bear. */
const struct op convoy_quantize_ops[] = {
    OP("QuantizeLinear", infer_quantize, lower, 2, 3, ATTRIBUTES " precision:i saturate:i",
       .floats = OPERAND(0), .traits = READS_ANY_TYPE, .domains = BOTH_DOMAINS,
       .expand = expand_blocks),
    OP("DequantizeLinear", infer_dequantize, lower, 2, 3, ATTRIBUTES, .traits = READS_ANY_TYPE,
       .domains = BOTH_DOMAINS, .expand = expand_blocks),
    {0},
};
