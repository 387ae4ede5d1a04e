/* Cast and CastLike, and the casts that other operators put around themselves. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

#define ONLY_TENSOR_TYPES "only casts to " TENSOR_TYPE_NAMES " are supported"

static const char *refuses_cast(const struct node *node) {
    return convoy_can_convert_to(convoy_int_attribute(node, "to", CONVOY_FLOAT32))
               ? NULL
               : ONLY_TENSOR_TYPES;
}

/* By ONNX's number, with float16 and a float64 made from it as themselves. */
static int declared_type(const struct value *value) {
    if (value->widened && !value->data) {
        return ONNX_FLOAT64;
    }
    return value->half ? CONVOY_FLOAT16 : onnx_type(value);
}

static convoy_status convert_constant(struct graph *graph, const struct value *input,
                                      struct value *output) {
    TRY(convoy_check_size(&output->shape, output->type));
    void *elements = convoy_heap_allocate(&graph->heap, value_bytes(output), 1);
    const size_t count = shape_count(&output->shape);
    for (size_t i = 0; elements && i < count; i++) {
        convoy_set_element(declared_type(output), convoy_element(onnx_type(input), input->data, i),
                           elements, i);
    }
    output->data = elements;
    output->home = HOME_OWN_BLOCK;
    return elements ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* A float16 is held as a float32, so a cast to it only has to round. */
static bool rounds_to_half(const struct node *node) {
    return node->outputs[0]->half && !node->inputs[0]->half;
}

static bool changes_nothing(const struct node *node) {
    return node->outputs[0]->type == node->inputs[0]->type && !rounds_to_half(node);
}

static convoy_status infer_cast(struct graph *graph, struct node *node) {
    const struct value *input = node->inputs[0];
    struct value *output = node->outputs[0];
    if (!convoy_attribute(node, "to")) {
        return FAIL(CONVOY_INVALID, "it has no attribute \"to\"");
    }
    if (input->foreign_type && !input->data) {
        return FAIL(CONVOY_UNSUPPORTED, "a cast from %s is not supported",
                    convoy_type_name(input->foreign_type));
    }
    set_type(output, (int)convoy_int_attribute(node, "to", 0));
    output->shape = input->shape;
    /* PyTorch spells out a float16 LayerNormalization in float64. float32 has digits enough. */
    if (output->foreign_type == ONNX_FLOAT64 && (input->half || input->widened) && !input->data) {
        set_type(output, CONVOY_FLOAT32);
        output->widened = true;
    }
    /* The kernel knows only the working types, and would misread a float64's or a uint64's bits. */
    if (output->foreign_type || convoy_type_bits(input->foreign_type) == 64) {
        return input->data ? convert_constant(graph, input, output)
                           : FAIL(CONVOY_UNSUPPORTED, ONLY_TENSOR_TYPES);
    }
    if (changes_nothing(node)) {
        convoy_share_data(output, node->inputs[0]);
    }
    return CONVOY_OK;
}

/* A chain of fused nodes can pass through an Identity. An output is rounded as it is stored. */
static convoy_status expand_cast(struct graph *graph, struct node *node) {
    const bool rounded_later = node->outputs[0]->half && node->inputs[0]->type == CONVOY_FLOAT32 &&
                               is_only_an_output(node->outputs[0]);
    return changes_nothing(node) || rounded_later
               ? convoy_replace_node(graph, node, NODE("Identity", {node->inputs[0]}))
               : CONVOY_OK;
}

static convoy_status lower_cast(struct planner *planner, struct node *node) {
    struct value *output = node->outputs[0];
    output->exclusive = true;
    return convoy_plan_cast(planner, node->inputs[0], output->type, rounds_to_half(node),
                            &output->view);
}

#define CAST(value, type) NODE("Cast", {value}, .attributes = {INT_ATTRIBUTE("to", type)})

static convoy_status infer_cast_like(struct graph *graph, struct node *node) {
    const int type = declared_type(node->inputs[1]);
    if (!convoy_can_convert_to(type)) {
        return FAIL(CONVOY_UNSUPPORTED, ONLY_TENSOR_TYPES);
    }
    set_type(node->outputs[0], type);
    return convoy_infer_same(graph, node);
}

static convoy_status expand_cast_like(struct graph *graph, struct node *node) {
    return convoy_replace_node(graph, node, CAST(node->inputs[0], declared_type(node->inputs[1])));
}

convoy_status convoy_add_cast(struct graph *graph, struct node *user, int type,
                              struct value **value) {
    return convoy_add_node(graph, user, CAST(*value, type), value);
}

convoy_status convoy_widen_bytes(struct graph *graph, struct node *node) {
    const convoy_type type = node->inputs[0]->type;
    struct new_node wide = {.like = node};
    for (size_t i = 0; i < size_min(node->input_count, NEW_NODE_INPUTS); i++) {
        wide.inputs[i] = node->inputs[i];
    }
    struct value *result, *one;
    TRY(convoy_add_scalar(graph, CONVOY_FLOAT32, 1, &one));
    one->only_widens = true;
    TRY(convoy_add_node(graph, node,
                        type == CONVOY_BOOL ? CAST(wide.inputs[0], CONVOY_FLOAT32)
                                            : NODE("DequantizeLinear", {wide.inputs[0], one}),
                        &wide.inputs[0]));
    if (node->outputs[0]->type != type) {
        return convoy_replace_node(graph, node, &wide);
    }
    TRY(convoy_add_node(graph, node, &wide, &result));
    const convoy_type rounded = type == CONVOY_BOOL ? CONVOY_UINT8 : type;
    TRY(convoy_add_node(graph, node,
                        NODE("QuantizeLinear", {result, one},
                             .attributes = {INT_ATTRIBUTE("output_dtype", rounded)}),
                        &result));
    return type == CONVOY_BOOL ? convoy_replace_node(graph, node, CAST(result, type))
                               : convoy_replace_with_value(graph, node, result);
}

const struct op convoy_cast_ops[] = {
    OP("Cast", infer_cast, lower_cast, 1, 1, "to:i saturate:i round_mode:s",
       .traits = READS_ANY_TYPE, .refuses = refuses_cast, .expand = expand_cast),
    OP("CastLike", infer_cast_like, NULL, 2, 2, "saturate:i round_mode:s", .traits = READS_ANY_TYPE,
       .expand = expand_cast_like),
    {0},
};
