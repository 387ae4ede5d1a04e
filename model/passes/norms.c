/* Turns a normalisation that an exporter spelled out into one node. That node later absorbs the
 * scale and the bias that follow it. */
#include "model/ops/norm.h"
#include "model/passes/passes.h"
#include "model/passes/pattern.h"
#include "model/passes/rewrite.h"

/* `value` over the root of the mean of its squares, v, plus e. `again` is how it stands there. */
#define ROOT(again) "Sqrt(Add(v=ReduceMean([Pow(" again ", 2)|Mul(" again ", " again ")], *), e))"
#define OVER_ROOT(value, again)                                                                    \
    {                                                                                              \
        "Div(" value ", " ROOT(again) ")", "Mul(" value ", Reciprocal(" ROOT(again) "))",          \
            "Mul(" value ", Div(1, " ROOT(again) "))"                                              \
    }

static const char *const layer_norms[] = OVER_ROOT("d=Sub(x, m=ReduceMean(x, *))", "[d|Sub(x, m)]");
static const char *const rms_norms[] = OVER_ROOT("x", "x");

/* The axes that a reduction shortened. False if there are none, or it dropped them. */
static bool find_reduced_axes(const struct shape *whole, const struct shape *reduced,
                              bool *chosen) {
    bool any = false;
    for (size_t axis = 0; axis < whole->rank && reduced->rank == whole->rank; axis++) {
        chosen[axis] = reduced->dims[axis] != whole->dims[axis];
        any |= chosen[axis];
    }
    return any;
}

convoy_status convoy_find_layer_norm(struct graph *graph, struct node *node) {
    if (!is_op(node, "Div") && !is_op(node, "Mul")) {
        return CONVOY_OK;
    }
    struct match match;
    const bool centred = convoy_match_any(node, layer_norms, COUNT_OF(layer_norms), &match);
    if (!centred && !convoy_match_any(node, rms_norms, COUNT_OF(rms_norms), &match)) {
        return CONVOY_OK;
    }
    struct value *x = matched(&match, 'x');
    const struct value *epsilon = matched(&match, 'e');
    const struct shape *reduced = &matched(&match, 'v')->shape;
    bool chosen[MAX_RANK];
    if (!epsilon->data || shape_count(&epsilon->shape) != 1 ||
        epsilon->shape.rank > x->shape.rank || !find_reduced_axes(&x->shape, reduced, chosen) ||
        (centred && !same_shape(&matched(&match, 'm')->shape, reduced))) {
        return CONVOY_OK;
    }
    const ConvoyOnnx__Attribute attribute =
        FLOAT_ATTRIBUTE("epsilon", *(const float *)epsilon->data);
    return convoy_replace_with_norm(
        graph, node, centred ? "LayerNormalization" : "RMSNormalization", attribute, x, chosen);
}

/* Repeats each group's number for each of its channels. */
static convoy_status per_channel(struct graph *graph, const struct value *given, size_t channels,
                                 struct value **repeated) {
    float *numbers = convoy_heap_allocate(&graph->heap, channels, sizeof *numbers);
    if (!numbers) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < channels; i++) {
        numbers[i] = ((const float *)given->data)[i * shape_count(&given->shape) / channels];
    }
    return convoy_add_constant(graph, CONVOY_FLOAT32, &(struct shape){1, {channels}}, numbers,
                               repeated);
}

/* PyTorch reshapes each group into one channel, and back. */
convoy_status convoy_find_group_norm(struct graph *graph, struct node *node) {
    struct match match;
    if (!convoy_match(node, "Reshape(n=InstanceNormalization(Reshape(x, *), s, b), *)", &match)) {
        return CONVOY_OK;
    }
    struct value *x = matched(&match, 'x'), *scale, *bias;
    const struct value *grouped = matched(&match, 'n');
    const size_t groups = grouped->shape.dims[1], channels = x->shape.dims[1];
    if (x->shape.rank < 2 || !same_shape(&x->shape, &node->outputs[0]->shape) ||
        grouped->shape.dims[0] != x->shape.dims[0] || channels % groups != 0) {
        return CONVOY_OK;
    }
    TRY(per_channel(graph, matched(&match, 's'), channels, &scale));
    TRY(per_channel(graph, matched(&match, 'b'), channels, &bias));
    return convoy_replace_node(
        graph, node,
        NODE("GroupNormalization", {x, scale, bias}, .name = grouped->producer->name,
             .attributes = {INT_ATTRIBUTE("num_groups", (int64_t)groups),
                            FLOAT_ATTRIBUTE("epsilon", norm_epsilon(grouped->producer))}));
}
