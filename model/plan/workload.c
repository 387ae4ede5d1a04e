#include "model/plan/workload.h"

#include "core/types.h"
#include "model/ops/op.h"

/* Convolutions and matrix products. The count of output channels is a guess where it depends on
 * attributes, which is near enough for sharing out time. */
static struct layer_size size_of(const struct node *node) {
    const struct shape *weights = &node->inputs[1]->shape, *output = &node->outputs[0]->shape;
    const size_t channel_axis = weights->rank > 2 ? 1 : output->rank - 1;
    const size_t channels = channel_axis < output->rank ? output->dims[channel_axis] : 1;
    return (struct layer_size){.inputs = shape_count(&node->inputs[0]->shape),
                               .weights = shape_count(weights),
                               .outputs = shape_count(output),
                               .depth = shape_count(weights) / size_max(channels, 1),
                               .type = is_byte_type(node->inputs[0]->type) ? ELEMENT_INT8
                                                                           : ELEMENT_FLOAT32};
}

void convoy_add_graph_to_workload(const struct graph *graph, struct workload *workload) {
    for (const struct node *node = graph->first; node; node = node->next) {
        if (node->op->traits & PACKS_WEIGHTS && node->inputs[1]->data) {
            convoy_workload_add(workload, size_of(node));
        }
    }
}
