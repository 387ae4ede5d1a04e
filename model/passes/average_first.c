/* Moves an average pool before a pointwise convolution. Both are linear, so the result is the
 * same, and the convolution has fewer pixels to work on: a quarter, in DenseNet's transitions. */
#include "model/ops/window.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

/* Zeros that count in an average would get no bias. Automatic padding is ruled out even where it is
 * empty, so that a reshaped model makes the same choice. */
static bool shrinks_without_padding(const struct node *pool) {
    struct windows w;
    return convoy_slide_windows(pool, NULL, &w) == CONVOY_OK && w.y.stride * w.x.stride > 1 &&
           (w.auto_pad == PAD_AS_GIVEN || w.auto_pad == PAD_VALID) &&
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
    TRY(convoy_rewire_node(graph, conv, pooled, node->outputs[0]));
    convoy_remove_node(graph, node);
    return CONVOY_OK;
}
