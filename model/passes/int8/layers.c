/* Makes 8-bit layers of the convolutions and products that have dequantised inputs and weights. */
#include "model/ops/conv.h"
#include "model/passes/int8/int8.h"

/* A bias is held in whole steps of the sums. That may move it by this share of a step: of the
 * result if that is rounded, and otherwise of the sums. */
#define BIAS_ERROR (1.0 / 64)

enum {
    MOST_AFFINE_NODES = 3
};

struct layer {
    struct node *node;
    const struct node *dequantizer;
    const struct encoding *weights;
    const struct value *bias; /* may be null */
    size_t channels, depth;
    size_t axis;         /* of the result's channels */
    size_t weights_axis; /* the same among the weights */
    float output_scale;  /* zero if it gives its sums */
    /* Per-channel arithmetic before the rounding, from the last node back. */
    const struct node *affine[MOST_AFFINE_NODES];
    size_t affine_count;
};

static struct quantization input_of(const struct layer *layer) {
    return layer->dequantizer->int8->table->plain;
}

static struct value *tensor_operand(const struct node *node) {
    return node->inputs[node->inputs[0]->data && node->input_count > 1];
}

static bool describe(struct node *node, struct layer *layer) {
    const bool is_conv = is_op(node, "Conv");
    if (!is_conv && !is_op(node, "Gemm") && !is_op(node, "MatMul")) {
        return false;
    }
    const struct value *weights = node->inputs[1], *bias = operand(node, 2);
    const size_t rank = node->outputs[0]->shape.rank;
    layer->node = node;
    layer->dequantizer = dequantizer_of(node->inputs[0]);
    layer->weights = weights->encoding;
    layer->bias = bias;
    layer->axis = is_conv ? 1 : rank - 1;
    layer->weights_axis = !is_conv && !convoy_int_attribute(node, "transB", 0);
    if (!layer->dequantizer || !layer->weights || layer->weights->integers.type == CONVOY_INT32 ||
        (layer->weights->count > 1 && layer->weights->axis != layer->weights_axis) ||
        (is_already_packed(node) && node->shared->conv->plan.whole.type != ELEMENT_INT8)) {
        return false;
    }
    layer->channels = weights->shape.dims[layer->weights_axis];
    layer->depth = shape_count(&weights->shape) / size_max(layer->channels, 1);
    return is_conv ||
           (weights->shape.rank == 2 && !convoy_int_attribute(node, "transA", 0) &&
            (!bias || (bias->data && shape_count(&bias->shape) == dim_from_end(&bias->shape, 0))));
}

static bool find_layer(const struct value *value, struct layer *layer) {
    while (!describe(value->producer, layer)) {
        const struct node *node = value->producer;
        if (layer->affine_count == MOST_AFFINE_NODES || node->input_count < 2 ||
            !(convoy_is_arithmetic(node) || is_op(node, "BatchNormalization"))) {
            return false;
        }
        layer->affine[layer->affine_count++] = node;
        value = tensor_operand(node);
        if (!value || value->data || !value->producer || !only_reader(value)) {
            return false;
        }
    }
    for (size_t i = 0; i < layer->affine_count; i++) {
        if (!convoy_is_affine(layer->affine[i], tensor_operand(layer->affine[i]), layer->axis)) {
            return false;
        }
    }
    return true;
}

static double bias_at(const struct layer *layer, size_t channel) {
    const struct value *bias = layer->bias;
    if (!bias) {
        return 0;
    }
    const size_t at = shape_count(&bias->shape) > 1 ? channel : 0;
    const struct encoding *encoding = bias->encoding;
    const size_t position = encoding && encoding->count > 1 ? at : 0;
    const double number =
        encoding && (encoding->count == 1 || encoding->count == shape_count(&bias->shape))
            ? (double)encoded_steps(encoding, at, position) * encoding->scales[position]
            : ((const float *)bias->data)[at];
    return number * convoy_float_attribute(layer->node, "beta", 1);
}

/* The integers of one channel: its result is (sum + bias) * scale. */
struct channel {
    float scale;
    double bias;
};

static struct channel channel_at(const struct layer *layer, size_t channel) {
    const float weight_scale = layer->weights->scales[layer->weights->count > 1 ? channel : 0];
    float scale =
        input_of(layer).scale * weight_scale * convoy_float_attribute(layer->node, "alpha", 1);
    double shift = bias_at(layer, channel);
    for (size_t i = layer->affine_count; i-- > 0;) {
        const struct node *node = layer->affine[i];
        const struct affine affine = convoy_affine_at(node, tensor_operand(node), channel);
        scale *= affine.scale;
        shift = shift * affine.scale + affine.shift;
    }
    return (struct channel){layer->output_scale > 0 ? scale / layer->output_scale : scale,
                            shift == 0 ? 0 : shift / scale};
}

static size_t packed_steps(const struct layer *layer) {
    return (layer->bias != NULL) + layer->affine_count;
}

/* Whether no input can make a sum wrap around. The weights are read only if that is in doubt. Once
 * they are packed, only the form that they were packed in is known to fit. */
static bool sums_fit(const struct layer *layer, size_t channel, double bias) {
    const double room = (INT32_MAX - 1 - fabs(bias)) / UINT8_MAX;
    if (room >= (double)layer->depth * UINT8_MAX) {
        return true;
    }
    if (is_already_packed(layer->node)) {
        const struct shared_conv *shared = layer->node->shared;
        return shared->packed_steps == packed_steps(layer) &&
               shared->conv->plan.whole.quantized.gives_sums == (layer->output_scale == 0);
    }
    double total = 0;
    for (size_t k = 0; k < layer->depth; k++) {
        const size_t at =
            layer->weights_axis ? k * layer->channels + channel : channel * layer->depth + k;
        total += fabs(
            (double)encoded_steps(layer->weights, at, layer->weights->count > 1 ? channel : 0));
    }
    return total <= room;
}

static bool has_integer_form(const struct layer *layer) {
    for (size_t i = 0; i < layer->channels; i++) {
        const struct channel channel = channel_at(layer, i);
        const bool rounds = layer->output_scale > 0;
        const double error =
            fabs((nearbyint(channel.bias) - channel.bias) * (rounds ? channel.scale : 1));
        if (!is_moderate(channel.scale) || !(rounds || channel.scale > 0) ||
            !(error <= BIAS_ERROR) || !sums_fit(layer, i, channel.bias)) {
            return false;
        }
    }
    return true;
}

static convoy_status make_layer(struct graph *graph, const struct layer *layer,
                                struct byte_range range, struct value *result) {
    struct node *node = layer->node;
    float *scales = convoy_heap_allocate(&graph->heap, layer->channels, sizeof *scales);
    int32_t *bias = convoy_heap_allocate(&graph->heap, layer->channels, sizeof *bias);
    if (!scales || !bias) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < layer->channels; i++) {
        const struct channel channel = channel_at(layer, i);
        scales[i] = channel.scale;
        bias[i] = (int32_t)nearbyint(channel.bias);
    }
    struct int8_step step = {
        .operators = node->op->name,
        .varies = layer->dequantizer->int8->varies || has_varying_constants(node),
        .layer = {
            .quantization = {.form.gives_sums = result->type == CONVOY_INT32,
                             .numbers = {.input_zero_point = (uint8_t)input_of(layer).zero_point,
                                         .first = range},
                             .scales = scales},
            .bias = bias,
            .packed_steps = packed_steps(layer)}};
    for (size_t i = layer->affine_count; i-- > 0;) {
        step.varies |= has_varying_constants(layer->affine[i]);
        TRY(convoy_name_operators(graph, &step, layer->affine[i]->op->name));
    }
    step.layer.shape =
        pointwise_rows(dims_product(&result->shape, 0, layer->axis), layer->depth, layer->channels);
    const bool is_conv = is_op(node, "Conv");
    TRY(is_conv ? convoy_describe_conv(node, (struct margins){0}, &step.layer.shape) : CONVOY_OK);
    return convoy_make_int8(graph, node, is_conv ? &convoy_int8_conv_op : &convoy_int8_dense_op,
                            &step, layer->dequantizer->inputs[0], result);
}

bool convoy_layer_can_round(const struct value *value, struct quantization to) {
    struct layer layer = {.output_scale = to.scale};
    return find_layer(value, &layer) && has_integer_form(&layer);
}

convoy_status convoy_round_layer(struct graph *graph, struct quantization to,
                                 struct value **value) {
    struct layer layer = {.output_scale = to.scale};
    if (!find_layer(*value, &layer)) {
        return FAIL(CONVOY_UNSUPPORTED, "no 8-bit layer gives \"%s\"", (*value)->name);
    }
    TRY(convoy_add_value(graph, *value, CONVOY_UINT8, value));
    return make_layer(graph, &layer, whole_range(to), *value);
}

/* A layer whose result is not rounded still takes its sums in integers, and dequantises those. A
 * bias that is no whole number of their steps is added last. */
convoy_status convoy_sum_in_integers(struct graph *graph, struct node *node) {
    struct layer layer = {0};
    if (!describe(node, &layer)) {
        return CONVOY_OK;
    }
    struct value *bias = has_integer_form(&layer) ? NULL : operand(node, 2);
    layer.bias = bias ? NULL : layer.bias;
    if (!has_integer_form(&layer) || (bias && convoy_float_attribute(node, "beta", 1) != 1)) {
        return CONVOY_OK;
    }
    /* A stand-in gives the node's result, until the steps in floats replace that. */
    struct value *result = node->outputs[0], *value, *scales;
    struct node *next = node->next;
    TRY(convoy_add_value(graph, result, CONVOY_INT32, &value));
    TRY(make_layer(graph, &layer, (struct byte_range){0}, value));
    TRY(convoy_add_table(graph, next, node, layer.dequantizer->int8, value, result));
    struct node *stand_in = result->producer;
    TRY(convoy_add_constant(graph, CONVOY_FLOAT32, &(struct shape){1, {layer.channels}},
                            node->int8->layer.quantization.scales, &scales));
    const struct new_node *floats =
        NODE("DequantizeLinear", {value, scales},
             .attributes = {INT_ATTRIBUTE("axis", (int64_t)layer.axis)});
    if (!bias) {
        return convoy_replace_node(graph, stand_in, floats);
    }
    struct shape shape = {result->shape.rank - layer.axis, {shape_count(&bias->shape), 1, 1}};
    TRY(convoy_add_node(graph, stand_in, floats, &value));
    TRY(convoy_add_reshape(graph, stand_in, shape, &bias));
    return convoy_replace_node(graph, stand_in, NODE("Add", {value, bias}));
}
