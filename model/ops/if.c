/* If, on a condition that is known while loading. model/graph/flatten.h shows the nodes it becomes.
 */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

/* Of the node that gives one of an If's outputs. */
enum output_operand {
    DECISION,
    THEN_RESULT,
    ELSE_RESULT
};

/* The outputs stop reading the other branch. A blueprint therefore lacks it. */
static convoy_status infer_decision(struct graph *graph, struct node *node) {
    (void)graph;
    static const uint8_t answers[] = {false, true};
    const struct value *condition = node->inputs[0];
    if (condition->type != CONVOY_BOOL || shape_count(&condition->shape) != 1) {
        return FAIL(CONVOY_INVALID, "its condition must be one bool");
    }
    const bool holds = *(const uint8_t *)condition->data != 0;
    struct value *decision = node->outputs[0];
    for (const struct use *use = decision->uses; use; use = use->next) {
        if (!operand(use->node, holds ? THEN_RESULT : ELSE_RESULT)) {
            return FAIL(CONVOY_UNSUPPORTED,
                        "these inputs take its %s, which the model was not loaded with, so it must "
                        "be loaded for them",
                        holds ? "then_branch" : "else_branch");
        }
        convoy_set_input(use->node, holds ? ELSE_RESULT : THEN_RESULT, NULL);
    }
    decision->data = &answers[holds];
    return CONVOY_OK;
}

bool convoy_is_taken(const struct node *node) {
    const struct value *decision = node->decision;
    return !decision || (decision->known && *(const uint8_t *)decision->data == node->taken_if);
}

static struct value *taken_result(const struct node *node) {
    return node->inputs[node->inputs[THEN_RESULT] ? THEN_RESULT : ELSE_RESULT];
}

static convoy_status infer_output(struct graph *graph, struct node *node) {
    (void)graph;
    const struct value *result = taken_result(node);
    node->outputs[0]->type = result->type;
    node->outputs[0]->foreign_type = result->foreign_type;
    node->outputs[0]->shape = result->shape;
    return CONVOY_OK;
}

static convoy_status expand_output(struct graph *graph, struct node *node) {
    return convoy_replace_node(graph, node, NODE("Identity", {taken_result(node)}));
}

const struct op convoy_if_output_op =
    OP("Identity", infer_output, NULL, 1, 3, "", .traits = READS_ANY_TYPE, .expand = expand_output);

const struct op convoy_if_ops[] = {
    OP("If", infer_decision, NULL, 1, 1, "", .fixed = OPERAND(0), .traits = READS_ANY_TYPE),
    {0},
};
