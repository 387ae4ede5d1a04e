/* Concatenating channels without copies.
 *
 * The result of such a Concat is one NHWC image, a joint. Each input gets a slot: its channels of
 * that image. A step that can write with a pixel stride computes its value right there, and other
 * readers find it there too. The Concat copies only the inputs whose slots are still empty.
 *
 * Slots are assigned from the last node to the first, so that the widest Concat decides:
 *
 *     Concat(a, b, c)    | a | b | c |
 *     Concat(a, b)       | a | b |        the first channels of the same joint, as in DenseNet
 *     a, b = Split(x)    |   x   |        x is computed where its parts belong, as in YOLO
 *
 * Nothing overwrites a slot, so a value in one is never `exclusive`. */
#include "core/memory.h"
#include "model/ops/int8/step.h"

struct joint {
    struct shape shape;
    bool grows;       /* some Concat's result is only a part of it */
    struct view view; /* without a buffer until a step needs it */
};

static size_t channels_of(const struct value *value) {
    return value->shape.dims[1];
}

static void guess_layouts(struct graph *graph) {
    for (const struct node *node = graph->first; node; node = node->next) {
        bool channels_last =
            is_op(node, "Conv") || is_op(node, "ConvTranspose") || node->op == &convoy_int8_conv_op;
        const bool moves_axes = is_op(node, "Transpose") || is_op(node, "Reshape");
        for (const struct use *use = node->uses;
             !moves_axes && use < node->uses + node->input_count; use++) {
            channels_last |= use->value && use->value->channels_last;
        }
        for (size_t i = 0; i < node->output_count; i++) {
            struct value *result = i ? node->outputs[i] : fusion_of(node).result;
            result->channels_last = channels_last && result->shape.rank > 2;
        }
    }
}

static bool works_on_channels(const struct node *node) {
    const struct shape *shape = &node->inputs[0]->shape;
    const int64_t axis = convoy_int_attribute(node, "axis", 0);
    const convoy_type type = node->inputs[0]->type;
    return (type == CONVOY_FLOAT32 || type == CONVOY_UINT8 || type == CONVOY_INT8) &&
           shape->rank > 2 && (axis == 1 || axis + (int64_t)shape->rank == 1) &&
           shape->dims[0] > 0 && dims_product(shape, 2, shape->rank) > 1;
}

/* Gives `whole` the slot that its parts make up, if theirs lie side by side. */
static bool join_slots(struct value *const *parts, size_t count, struct value *whole) {
    whole->slot = parts[0]->slot;
    for (size_t i = 0, first = 0; i < count; first += channels_of(parts[i++])) {
        if (!slot_is_within(parts[i], whole, first)) {
            whole->slot = (struct slot){0};
            return false;
        }
    }
    return true;
}

/* A joint is NHWC, which should suit most of the channels. */
static bool deserves_joint(const struct node *concat) {
    const size_t total = channels_of(concat->outputs[0]);
    size_t suited = 0, largest = 0;
    for (size_t i = 0; i < concat->input_count; i++) {
        suited += concat->inputs[i]->channels_last ? channels_of(concat->inputs[i]) : 0;
        largest = size_max(largest, channels_of(concat->inputs[i]));
    }
    return 2 * suited >= total && largest < total && !convoy_feeds_shuffle(concat);
}

static convoy_status assign_to_inputs(struct planner *planner, const struct node *concat) {
    struct value *result = concat->outputs[0];
    if (!result->slot.joint && join_slots(concat->inputs, concat->input_count, result)) {
        result->slot.joint->grows = true;
    }
    if (!result->slot.joint && deserves_joint(concat)) {
        const struct joint joint = {.shape = result->shape};
        result->slot.joint = convoy_heap_copy(&planner->heap, &joint, sizeof joint);
        TRY(result->slot.joint ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    }
    struct slot next = result->slot;
    for (size_t i = 0; next.joint && i < concat->input_count; i++) {
        struct value *part = concat->inputs[i];
        if (!part->slot.joint && channels_of(part)) {
            part->slot = next;
        }
        next.first += channels_of(part);
    }
    return CONVOY_OK;
}

convoy_status convoy_assign_slots(struct planner *planner, struct graph *graph) {
    guess_layouts(graph);
    for (const struct node *node = graph->last; node; node = node->previous) {
        if (is_op(node, "Concat") && works_on_channels(node)) {
            TRY(assign_to_inputs(planner, node));
        } else if (is_op(node, "Split") && works_on_channels(node) &&
                   !node->inputs[0]->slot.joint) {
            join_slots(node->outputs, node->output_count, node->inputs[0]);
        }
    }
    return CONVOY_OK;
}

/* Pixels that are a large power of two apart compete for the same few sets of a cache. That hurts
 * where many layers each read a part of them, so those joints get a spare cache line per pixel. */
size_t convoy_slot_stride(const struct value *value) {
    enum {
        CROWDED_BYTES = 512
    };
    const struct joint *joint = value->slot.joint;
    const size_t channels = joint->shape.dims[1], element = type_bytes(value->type);
    const bool padded = joint->grows && channels * element % CROWDED_BYTES == 0 &&
                        shape_count(&joint->shape) * element <= MAX_TENSOR_BYTES / 2;
    return channels + (padded ? CACHE_LINE / element : 0);
}

convoy_status convoy_fill_slot(struct planner *planner, struct value *value) {
    struct joint *joint = value->slot.joint;
    if (!joint->view.buffer) {
        struct shape shape = joint->shape;
        shape.dims[1] = convoy_slot_stride(value);
        TRY(convoy_new_view(planner, value->type, &shape, convoy_channels_last(shape.rank),
                            &joint->view));
    }
    value->view = joint->view;
    convoy_view_narrow(&value->view, 1, value->slot.first, channels_of(value));
    value->slot.filled = true;
    return CONVOY_OK;
}
