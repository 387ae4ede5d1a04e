/* Takes the mean of a large image in two steps: of each row, and then of those. The first can run
 * band by band with the convolution that makes the image, while the rows are still in the cache
 * (see model/plan/bands.h). Squeeze-and-excite blocks start with such a mean. */
#include "dispatch/dispatcher.h"
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

enum {
    IMAGE_RANK = 4,
    SHORTEST_ROW = 16 /* with fewer pixels, the second step would cost what the first saves */
};

static bool is_large_image(const struct graph *graph, const struct value *value) {
    const struct shape *shape = &value->shape;
    return value->type == CONVOY_FLOAT32 && shape->rank == IMAGE_RANK && shape->dims[2] > 1 &&
           shape->dims[3] >= SHORTEST_ROW &&
           dims_product(shape, 1, IMAGE_RANK) * sizeof(float) >
               convoy_dispatcher_caches(graph->options->dispatcher).second_level / 2;
}

convoy_status convoy_rows_first(struct graph *graph, struct node *node) {
    if (!is_op(node, "GlobalAveragePool") && !is_op(node, "ReduceMean")) {
        return CONVOY_OK;
    }
    struct value *image = node->inputs[0], *rows;
    if (!image->producer || !is_op(image->producer, "Conv") || !is_large_image(graph, image) ||
        !convoy_reduces_pixels(node)) {
        return CONVOY_OK;
    }
    int64_t columns_axis = 3;
    TRY(convoy_add_node(
        graph, node,
        NODE("ReduceMean", {image}, .attributes = {INTS_ATTRIBUTE("axes", &columns_axis, 1)}),
        &rows));
    return convoy_rewire_node(graph, node, rows, node->outputs[0]);
}
