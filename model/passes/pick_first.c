/* Moves a Gather of one token before the layers that treat each token alone. A vision transformer
 * classifies by its first token, so its last block need not finish the others.
 *
 * The layers stay the same nodes, since other models may share their packed weights. Only their
 * results become smaller. */
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

enum {
    FARTHEST = 32 /* nodes before the Gather; keeps the pass linear */
};

struct pick {
    struct node *gather;
    size_t back; /* how far the tokens' axis is before the last */
    int64_t tokens, index;
    struct node *layers[FARTHEST]; /* from the last one back */
    size_t count;
};

static bool is_narrowed(const struct pick *pick, const struct node *node) {
    bool found = false;
    for (size_t i = 0; i < pick->count; i++) {
        found |= pick->layers[i] == node;
    }
    return found;
}

static bool has_weights(const struct node *node) {
    const struct value *weights = is_op(node, "MatMul") ? node->inputs[1] : NULL;
    return weights && weights->data && weights->shape.rank == 2;
}

static bool treats_tokens_alone(const struct node *node) {
    struct activation activation;
    if (is_op(node, "LayerNormalization") || is_op(node, "RMSNormalization")) {
        const int64_t axis = convoy_int_attribute(node, "axis", -1);
        return node->output_count == 1 &&
               (axis == -1 || axis + 1 == (int64_t)node->inputs[0]->shape.rank);
    }
    return has_weights(node) || convoy_as_activation(node, &activation) || is_op(node, "Relu") ||
           is_op(node, "Add") || is_op(node, "Sub") || is_op(node, "Mul") || is_op(node, "Div");
}

static bool needs_one_token(const struct pick *pick, const struct value *value) {
    bool alone = (int64_t)dim_from_end(&value->shape, pick->back) == pick->tokens;
    for (const struct use *use = value->uses; alone && use; use = use->next) {
        alone = use->node == pick->gather || is_narrowed(pick, use->node);
    }
    return alone;
}

/* False if it would save no product. */
static bool find_layers(struct pick *pick) {
    bool saves = false;
    struct node *node = pick->gather->previous;
    for (size_t i = 0; node && i < FARTHEST; i++, node = node->previous) {
        if (treats_tokens_alone(node) && needs_one_token(pick, node->outputs[0])) {
            pick->layers[pick->count++] = node;
            saves |= has_weights(node);
        }
    }
    return saves;
}

/* An input that still has all the tokens comes from elsewhere, and gets a Slice. */
static convoy_status narrow(struct graph *graph, const struct pick *pick, struct node *node) {
    int64_t start = pick->index, end = start + 1, axis = -1 - (int64_t)pick->back;
    TRY(convoy_rewire_node(graph, node, node->inputs[0], node->outputs[0]));
    for (size_t i = 0; i < (has_weights(node) ? 1 : node->input_count); i++) {
        struct value *input = node->inputs[i];
        if (input && dim_from_end(&input->shape, pick->back) > 1) {
            TRY(convoy_add_node(graph, node,
                                NODE("Slice", {input},
                                     .attributes = {INTS_ATTRIBUTE("starts", &start, 1),
                                                    INTS_ATTRIBUTE("ends", &end, 1),
                                                    INTS_ATTRIBUTE("axes", &axis, 1)}),
                                &input));
            convoy_set_input(node, i, input);
        }
    }
    struct shape *shape = &node->outputs[0]->shape;
    shape->dims[shape->rank - 1 - pick->back] = 1;
    return CONVOY_OK;
}

convoy_status convoy_pick_first(struct graph *graph, struct node *node) {
    size_t axis;
    if (!is_op(node, "Gather") || !node->inputs[1]->data ||
        shape_count(&node->inputs[1]->shape) != 1 || convoy_read_axis(node, &axis) != CONVOY_OK) {
        return CONVOY_OK;
    }
    struct value *tokens = node->inputs[0], *given = node->inputs[1], *zero;
    struct pick pick = {.gather = node,
                        .back = tokens->shape.rank - 1 - axis,
                        .tokens = (int64_t)tokens->shape.dims[axis],
                        .index = (int64_t)convoy_element(onnx_type(given), given->data, 0)};
    pick.index += pick.index < 0 ? pick.tokens : 0;
    if (pick.back == 0 || pick.tokens < 2 || !find_layers(&pick)) {
        return CONVOY_OK;
    }
    for (size_t i = pick.count; i-- > 0;) {
        TRY(narrow(graph, &pick, pick.layers[i]));
    }
    TRY(convoy_add_constant(graph, CONVOY_INT64, &given->shape, &(int64_t){0}, &zero));
    return convoy_replace_node(graph, node, NODE_LIKE(node, {tokens, zero}));
}
