/* What the operators that gather and those that scatter share. */
#ifndef CONVOY_MODEL_OPS_INDICES_H
#define CONVOY_MODEL_OPS_INDICES_H

#include "kernels/tensor/indexing.h"
#include "model/ops/op.h"

/* For tuples of `length` indices into axes of these sizes. Checks the range of constant ones. */
convoy_status convoy_check_indices(const struct value *indices, const size_t *sizes, size_t length);

/* Checks a GatherElements or a ScatterElements, whose second input has an index for each element.
 */
convoy_status convoy_check_element_indices(const struct node *node);

/* How a GatherND or a ScatterND sees its first input: as slices, each named by a tuple of indices.
 */
struct slices {
    size_t batch_axes, tuple_length;
    struct shape table, picked; /* each is [slices][elements of one] */
    struct shape shape;         /* of the picked slices, as ONNX has it */
};

convoy_status convoy_read_slices(const struct node *node, struct slices *slices);

/* Gives each tuple's slice, as one dense index. */
convoy_status convoy_plan_slice_indices(struct planner *planner, const struct node *node,
                                        const struct slices *slices, struct view *out);

/* `indices` has the shape of `elements`. */
struct lookup convoy_lookup(const struct view *elements, const struct view *table, size_t axis,
                            const struct view *indices);

/* Fills `out`, which is dense and has the shape of `indices`. */
convoy_status convoy_emit_gather_elements(struct planner *planner, const struct view *table,
                                          size_t axis, const struct view *indices,
                                          const struct view *out);

#endif
