/* A pointwise convolution takes over the scaling just before it, and applies that as it reads its
 * input: see kernels/prologue/prologue.h. Other convolutions read each value several times, and
 * would gain nothing. */
#include "model/ops/op.h"
#include "model/passes/passes.h"

enum {
    LONGEST_PROLOGUE = 4 /* in nodes; Caffe's exports have BatchNormalization, Mul and Add */
};

/* The node that computes the convolution's input, if nothing else reads that. */
static struct node *node_before(const struct fusion *fusion) {
    struct node *before = fusion->input->producer;
    return before && before->scheduled && before->input_count > 1 && only_reader(fusion->input)
               ? before
               : NULL;
}

static convoy_status take_over(struct graph *graph, struct node *conv, struct fusion *fusion,
                               struct node *before, struct value *input) {
    fusion->operators = convoy_heap_print(
        &graph->heap, "%s+%s", before->fusion ? before->fusion->operators : before->op->name,
        fusion->operators ? fusion->operators : conv->op->name);
    fusion->input = input;
    convoy_set_use(&conv->uses[0], input);
    convoy_remove_node(graph, before);
    conv->fusion = convoy_heap_copy(&graph->heap, fusion, sizeof *fusion);
    return fusion->operators && conv->fusion ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* Whether `gate` is computed at run time, and has one number for each channel of each image. */
static bool is_gate_of(const struct value *gate, const struct value *image) {
    const struct shape *shape = &image->shape;
    return !gate->data && !image->data && gate->shape.rank == shape->rank &&
           gate->shape.dims[0] == shape->dims[0] && gate->shape.dims[1] == shape->dims[1] &&
           dims_product(&gate->shape, 2, shape->rank) == 1 &&
           dims_product(shape, 2, shape->rank) > 1;
}

static convoy_status absorb_gate(struct graph *graph, struct node *conv, struct fusion *fusion) {
    struct node *mul = node_before(fusion);
    if (!mul || !is_op(mul, "Mul") || has_clamp(fusion_of(mul).clamp)) {
        return CONVOY_OK;
    }
    for (size_t i = 0; i < 2; i++) {
        if (is_gate_of(mul->inputs[i], mul->inputs[1 - i])) {
            fusion->prologue.kind = PROLOGUE_GATE;
            fusion->gate = mul->inputs[i];
            convoy_set_use(&conv->uses[conv->input_count + USE_GATE], fusion->gate);
            return take_over(graph, conv, fusion, mul, mul->inputs[1 - i]);
        }
    }
    return CONVOY_OK;
}

/* Writes the scales and shifts that apply `before`, and then `later` unless that is null. False if
 * some are not finite. */
static bool compose(const struct node *before, const struct value *input, const float *later,
                    float *numbers) {
    const size_t channels = input->shape.dims[1];
    bool finite = true;
    for (size_t i = 0; i < channels; i++) {
        const struct affine affine = convoy_affine_at(before, input, i);
        const float scale = later ? later[i] : 1, shift = later ? later[channels + i] : 0;
        numbers[i] = affine.scale * scale;
        numbers[channels + i] = affine.shift * scale + shift;
        finite &= isfinite(numbers[i]) && isfinite(numbers[channels + i]);
    }
    return finite;
}

/* Works backwards from the convolution, so only the first node that it meets may have a clamp. */
static convoy_status absorb_scales(struct graph *graph, struct node *conv, struct fusion *fusion) {
    struct node *before;
    for (size_t taken = 0; taken < LONGEST_PROLOGUE && (before = node_before(fusion)); taken++) {
        struct value *input = before->inputs[before->inputs[0]->data != NULL];
        const struct clamp clamp = fusion_of(before).clamp;
        if (!input || !same_shape(&input->shape, &fusion->input->shape) ||
            !convoy_is_affine(before, input, 1) || (taken && has_clamp(clamp))) {
            break;
        }
        float *numbers =
            convoy_heap_allocate(&graph->heap, 2 * input->shape.dims[1], sizeof *numbers);
        if (!numbers) {
            return CONVOY_OUT_OF_MEMORY;
        }
        if (!compose(before, input, fusion->input_scales, numbers)) {
            break;
        }
        if (!taken) {
            fusion->prologue = (struct prologue){PROLOGUE_NORMALIZE, clamp};
        }
        fusion->input_scales = numbers;
        TRY(take_over(graph, conv, fusion, before, input));
    }
    return CONVOY_OK;
}

convoy_status convoy_fuse_prologue(struct graph *graph, struct node *node) {
    if (!convoy_is_pointwise(node)) {
        return CONVOY_OK;
    }
    struct fusion fusion = fusion_of(node);
    TRY(absorb_gate(graph, node, &fusion));
    return fusion.gate ? CONVOY_OK : absorb_scales(graph, node, &fusion);
}
