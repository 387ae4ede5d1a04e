/* Moves an average pool before a pointwise convolution. Both are linear, so the result is the
 * same, and the convolution has fewer pixels to work on: a quarter, in DenseNet's transitions. */
#include "model/ops/window.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

/* Zeros that count in an average would get no bias. */
static bool shrinks_without_padding(const struct node *pool) {
    struct windows w;
    return convoy_slide_windows(pool, NULL, &w) == CONVOY_OK && w.y.stride * w.x.stride > 1 &&
           w.y.pad_before + w.y.pad_after + w.x.pad_before + w.x.pad_after == 0;
}

static bool keeps_every_pixel(const struct node *conv) {
    struct windows w;
    return convoy_slide_windows(conv, conv->inputs[1], &w) == CONVOY_OK &&
           w.y.stride * w.x.stride == 1;
}

convoy_status convoy_average_first(struct graph *graph, struct node *node) {
    if (!is_op(node, "AveragePool") || only_reader(node->inputs[0]) != node) {
        return CONVOY_OK;
    }
    struct node *conv = node->inputs[0]->producer;
    if (!conv || !convoy_is_pointwise(conv) || !keeps_every_pixel(conv) ||
        !shrinks_without_padding(node)) {
        return CONVOY_OK;
    }
    /* The convolution stays the same node, since other models may share its packed weights. */
    struct value *pooled;
    TRY(convoy_add_node(graph, conv, NODE_LIKE(node, {conv->inputs[0]}, .name = node->name),
                        &pooled));
    convoy_set_input(conv, 0, pooled);
    conv->outputs[0] = node->outputs[0];
    conv->outputs[0]->producer = conv;
    convoy_remove_node(graph, node);
    return CONVOY_OK;
}
