/* Finds the scales of the model's inputs and outputs, before other passes remove the nodes that
 * state them. */
#include "model/ops/quantize.h"
#include "model/passes/passes.h"

enum {
    MOST_MOVES = 16 /* between a port and that node */
};

/* Whether its results are elements of its first input, if perhaps in another type. */
static bool only_moves(const struct node *node) {
    return (node->op->traits & MOVES_ELEMENTS && node->op->max_inputs != VARIADIC) ||
           is_op(node, "MaxPool") || convoy_picks_nearest(node) ||
           (operand(node, 1) && node->inputs[1]->only_widens);
}

/* A scale of zero means none. */
static convoy_tensor_quantization stated_by(const struct node *node) {
    struct quantization found;
    if (!convoy_as_quantization(node, &found)) {
        return (convoy_tensor_quantization){0};
    }
    const convoy_type type =
        (is_op(node, "QuantizeLinear") ? node->outputs : node->inputs)[0]->type;
    return (convoy_tensor_quantization){type, is_byte_type(type) ? found.scale : 0,
                                        found.zero_point};
}

/* Whether all that reads the value's elements states the same numbers, which go in `found`. */
static bool readers_agree(const struct value *value, size_t moves,
                          convoy_tensor_quantization *found) {
    bool agree = moves <= MOST_MOVES;
    for (const struct use *use = value->uses; agree && use; use = use->next) {
        const struct node *node = use->node;
        if (!node || use != node->uses) {
            return false;
        }
        if (only_moves(node)) {
            for (size_t i = 0; agree && i < node->output_count; i++) {
                agree = readers_agree(node->outputs[i], moves + 1, found);
            }
            continue;
        }
        const convoy_tensor_quantization own = stated_by(node);
        agree = own.scale > 0 &&
                (found->scale == 0 || (own.type == found->type && own.scale == found->scale &&
                                       own.zero_point == found->zero_point));
        *found = own;
    }
    return agree;
}

static convoy_tensor_quantization of_input(const struct value *value) {
    convoy_tensor_quantization found = {0};
    return readers_agree(value, 0, &found) ? found : (convoy_tensor_quantization){0};
}

static convoy_tensor_quantization of_output(const struct value *value) {
    const struct node *node = value->producer;
    for (size_t i = 0; i < MOST_MOVES && node && node->scheduled && only_moves(node); i++) {
        node = node->inputs[0]->producer;
    }
    return node && node->scheduled ? stated_by(node) : (convoy_tensor_quantization){0};
}

convoy_status convoy_find_port_scales(struct graph *graph) {
    convoy_tensor_quantization *found =
        convoy_heap_allocate(&graph->heap, graph->input_count + graph->output_count, sizeof *found);
    if (!found) {
        return CONVOY_OUT_OF_MEMORY;
    }
    graph->quantizations = found;
    for (size_t i = 0; i < graph->input_count; i++) {
        *found++ = of_input(graph->inputs[i].value);
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        *found++ = of_output(graph->outputs[i]);
    }
    return CONVOY_OK;
}
