/* A node absorbs the chain of nodes after it, for as long as each value has no other reader. It
 * then runs where the last of them did, by when a residual has been computed too.
 *
 * A node that works on rows also looks through Transposes and Reshapes. They only give its result
 * other axes, one of which still runs along the rows. */
#include "model/ops/op.h"
#include "model/passes/passes.h"

enum {
    LONGEST_CHAIN = 16, /* far more than any real one; bounds the text and the work */
    LONGEST_NAME = 31
};

struct chain {
    struct graph *graph;
    struct fusion fusion;
    unsigned open; /* the kinds that can still be added */
    bool shared;   /* the node's packed weights must serve every shape */
    bool by_rows;  /* it started with FUSE_COLUMNS */
    size_t axis;   /* of the result, along which scales and shifts may vary */
    size_t length, named;
    char operators[LONGEST_CHAIN * (LONGEST_NAME + 1)];
};

static void name_operator(struct chain *chain, const struct node *node) {
    char *end = chain->operators + strlen(chain->operators);
    if (chain->named++) {
        *end++ = '+';
    }
    memcpy(end, node->op->name, size_min(strlen(node->op->name), LONGEST_NAME));
    chain->length++;
}

static bool is_unfused(const struct node *node) {
    return node && node->scheduled && !node->fusion;
}

/* Whether the next node's constants may go into the packed weights. */
static bool can_pack(const struct chain *chain, const struct node *next) {
    return !chain->shared || !has_varying_constants(next);
}

static convoy_status absorb_affine(struct chain *chain, const struct node *next, size_t axis,
                                   bool *absorbed) {
    struct fusion *fusion = &chain->fusion;
    const size_t channels = fusion->result->shape.dims[axis];
    bool scales = fusion->scale != NULL;
    for (size_t i = 0; i < channels; i++) {
        const struct affine affine = convoy_affine_at(next, fusion->result, i);
        if (!isfinite(affine.scale) || !isfinite(affine.shift)) {
            return CONVOY_OK;
        }
        scales |= affine.scale != 1;
    }
    float *shift =
        convoy_heap_allocate(&chain->graph->heap, channels * (1 + scales), sizeof *shift);
    if (!shift) {
        return CONVOY_OUT_OF_MEMORY;
    }
    float *scale = scales ? shift + channels : NULL;
    for (size_t i = 0; i < channels; i++) {
        const struct affine affine = convoy_affine_at(next, fusion->result, i);
        shift[i] = (fusion->shift ? fusion->shift[i] : 0) * affine.scale + affine.shift;
        if (scale) {
            scale[i] = (fusion->scale ? fusion->scale[i] : 1) * affine.scale;
        }
    }
    fusion->scale = scale;
    fusion->shift = shift;
    fusion->packed_steps++;
    *absorbed = true;
    return CONVOY_OK;
}

static bool absorb_residual(struct fusion *fusion, const struct node *next) {
    if (!(is_op(next, "Add") || is_op(next, "Sum")) || next->input_count != 2 ||
        !same_shape(&next->inputs[0]->shape, &next->inputs[1]->shape)) {
        return false;
    }
    fusion->residual = next->inputs[next->inputs[0] == fusion->result];
    fusion->residual_order = fused_order(fusion);
    return true;
}

static bool absorb_clamp(struct fusion *fusion, const struct node *next) {
    struct clamp clamp;
    if (!convoy_as_clamp(next, &clamp)) {
        return false;
    }
    clamp =
        (struct clamp){fmaxf(clamp.min, fusion->clamp.min), fminf(clamp.max, fusion->clamp.max)};
    if (clamp.min >= clamp.max) {
        return false;
    }
    fusion->clamp = clamp;
    return true;
}

static convoy_status absorb_slopes(struct chain *chain, const struct value *given) {
    struct fusion *fusion = &chain->fusion;
    const size_t channels = fusion->result->shape.dims[1];
    const size_t step = shape_count(&given->shape) > 1;
    fusion->activation.kind = CONVOY_ACTIVATION_PRELU;
    fusion->packed_steps++;
    fusion->slopes = convoy_heap_allocate(&chain->graph->heap, channels, sizeof *fusion->slopes);
    for (size_t i = 0; fusion->slopes && i < channels; i++) {
        fusion->slopes[i] = ((const float *)given->data)[i * step];
    }
    return fusion->slopes ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* A fused pool is applied last, so an activation that follows it must be one that never falls. */
static bool absorb_activation(struct fusion *fusion, const struct node *next) {
    struct activation activation;
    if (!convoy_as_activation(next, &activation) ||
        (fusion->pool_height && !activation_never_falls(activation))) {
        return false;
    }
    fusion->activation = activation;
    return true;
}

static bool absorb_view(struct chain *chain, const struct node *next) {
    struct fusion *fusion = &chain->fusion;
    struct view view = convoy_dense_view(NULL, &fusion->result->shape, fused_order(fusion));
    const size_t columns = view.shape.dims[chain->axis];
    if (!chain->by_rows || columns < 2 || !convoy_as_view(next, &view)) {
        return false;
    }
    for (size_t axis = 0; axis < view.shape.rank; axis++) {
        if (view.strides[axis] == 1 && view.shape.dims[axis] == columns) {
            chain->axis = axis;
            fusion->rearranged = true;
            fusion->order = convoy_memory_order(&view);
            return true;
        }
    }
    return false;
}

void convoy_set_fused_view(const struct fusion *fusion, const struct view *out) {
    struct value *result = fusion->result;
    result->view = convoy_dense_view(out->buffer, &result->shape, fused_order(fusion));
    result->view.offset = out->offset;
    result->exclusive = true;
}

/* Each step closes those that apply before it. A clamp never falls, so it may follow a pool. */
static convoy_status absorb(struct chain *chain, const struct node *next, bool *absorbed) {
    struct fusion *fusion = &chain->fusion;
    const size_t axis = chain->axis;
    *absorbed = false;
    if (chain->open & (FUSE_CHANNELS | FUSE_COLUMNS) && can_pack(chain, next) &&
        convoy_is_affine(next, fusion->result, axis)) {
        return absorb_affine(chain, next, axis, absorbed);
    }
    if ((chain->open & FUSE_RESIDUAL && absorb_residual(fusion, next)) ||
        (chain->open & FUSE_POOL &&
         convoy_as_tiling_pool(next, &fusion->pool_height, &fusion->pool_width))) {
        chain->open &= FUSE_CLAMP | FUSE_ACTIVATION | FUSE_SLOPES;
    } else if (chain->open & FUSE_CLAMP && absorb_clamp(fusion, next)) {
        chain->open &= FUSE_CLAMP | FUSE_ACTIVATION | FUSE_SLOPES | FUSE_POOL;
    } else if (chain->open & FUSE_ACTIVATION && absorb_activation(fusion, next)) {
        chain->open &= FUSE_POOL;
    } else if (chain->open & FUSE_SLOPES && !fusion->pool_height && can_pack(chain, next) &&
               convoy_has_channel_slopes(next, fusion->result)) {
        TRY(absorb_slopes(chain, next->inputs[1]));
        chain->open &= FUSE_POOL;
    } else if (!is_op(next, "Identity") && !is_op(next, "Dropout")) {
        return CONVOY_OK;
    }
    *absorbed = true;
    return CONVOY_OK;
}

/* A Pad with other readers stays for them. The node's first input remains the padded value, for
 * its shape, but the node no longer reads that. */
static void absorb_pad(struct chain *chain, struct node *node) {
    struct node *pad = node->inputs[0]->producer;
    if (!(chain->open & FUSE_PAD) || !is_unfused(pad) ||
        !convoy_as_margins(pad, 0, &chain->fusion.pad)) {
        return;
    }
    name_operator(chain, pad);
    chain->fusion.input = pad->inputs[0];
    convoy_set_use(&node->uses[0], pad->inputs[0]);
    if (!convoy_is_read(pad)) {
        convoy_remove_node(chain->graph, pad);
    }
}

static convoy_status fuse_from(struct graph *graph, struct node *node) {
    const unsigned open = node->op->absorbs(node);
    if (!open) { /* not even an Identity, since the node then gives its own output a view */
        return CONVOY_OK;
    }
    struct chain chain = {
        .graph = graph,
        .fusion = fusion_of(node),
        .open = open,
        .shared = shares_weights(node),
        .by_rows = open & FUSE_COLUMNS,
        .axis = open & FUSE_CHANNELS ? 1 : size_max(node->outputs[0]->shape.rank, 1) - 1};
    absorb_pad(&chain, node);
    name_operator(&chain, node);
    for (bool absorbed = true; absorbed && chain.length < LONGEST_CHAIN;) {
        struct node *next = only_reader(chain.fusion.result);
        if (!is_unfused(next)) {
            break;
        }
        TRY(absorb(&chain, next, &absorbed));
        if (absorbed) {
            name_operator(&chain, next);
        } else if (absorb_view(&chain, next)) { /* takes no step, so it is not named */
            absorbed = true;
            chain.length++;
        }
        if (absorbed) {
            chain.fusion.result = next->outputs[0];
            chain.fusion.result->producer = node;
            convoy_schedule(graph, node, next);
            convoy_remove_node(graph, next);
        }
    }
    convoy_set_use(&node->uses[node->input_count + USE_RESIDUAL], chain.fusion.residual);
    if (chain.length == 1) {
        return CONVOY_OK;
    }
    chain.fusion.operators = convoy_heap_copy_text(&graph->heap, chain.operators);
    node->fusion = convoy_heap_copy(&graph->heap, &chain.fusion, sizeof chain.fusion);
    return chain.fusion.operators && node->fusion ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

convoy_status convoy_fuse(struct graph *graph) {
    /* Fusing moves and removes nodes, so the candidates are listed first. */
    size_t count = 0;
    for (const struct node *node = graph->first; node; node = node->next) {
        count++;
    }
    struct node **nodes = convoy_heap_allocate(&graph->heap, count, sizeof *nodes);
    if (!nodes) {
        return CONVOY_OUT_OF_MEMORY;
    }
    count = 0;
    for (struct node *node = graph->first; node; node = node->next) {
        nodes[count] = node;
        count += node->op->absorbs != NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (nodes[i]->scheduled) {
            TRY(fuse_from(graph, nodes[i]));
        }
    }
    return CONVOY_OK;
}
