/* A node absorbs the chain of nodes after it, for as long as each value has no other reader. It
 * then runs where the last of them did, by when a residual has been computed too. */
#include "model/ops/op.h"

#include <stdio.h>

enum {
    LONGEST_CHAIN = 16 /* far more than any real one; bounds the text and the work */
};

/* Recounts the readers, now that folding has removed some. */
static void drop_dead_nodes(struct graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++) {
        for (size_t j = 0; graph->schedule[i] && j < graph->schedule[i]->output_count; j++) {
            graph->schedule[i]->outputs[j]->readers = 0;
        }
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        graph->outputs[i]->readers++;
    }
    for (size_t i = graph->node_count; i-- > 0;) {
        struct node *node = graph->schedule[i];
        bool read = false;
        for (size_t j = 0; node && j < node->output_count; j++) {
            read |= node->outputs[j]->readers > 0;
        }
        graph->schedule[i] = read ? node : NULL;
        for (size_t j = 0; read && j < node->input_count; j++) {
            if (node->inputs[j]) {
                node->inputs[j]->readers++;
                node->inputs[j]->reader = node;
            }
        }
    }
}

struct chain {
    struct graph *graph;
    struct fusion fusion;
    unsigned open; /* the kinds that can still be added */
    size_t length;
    char operators[LONGEST_CHAIN * 32];
};

static void name_operator(struct chain *chain, const struct node *node) {
    const size_t used = strlen(chain->operators);
    snprintf(chain->operators + used, sizeof chain->operators - used, "%s%s", used ? "+" : "",
             node->op->name);
    chain->length++;
}

static bool is_scheduled(const struct graph *graph, const struct node *node) {
    return node && graph->schedule[node->position] == node && !node->fusion;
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
    *absorbed = true;
    return CONVOY_OK;
}

static bool absorb_residual(struct fusion *fusion, const struct node *next) {
    if (!(is_op(next, "Add") || is_op(next, "Sum")) || next->input_count != 2 ||
        !same_shape(&next->inputs[0]->shape, &next->inputs[1]->shape)) {
        return false;
    }
    fusion->residual = next->inputs[next->inputs[0] == fusion->result];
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

static bool absorb_gate(struct fusion *fusion, const struct node *next) {
    if (!is_op(next, "Mul") || next->inputs[next->inputs[0] == fusion->result] != fusion->input) {
        return false;
    }
    fusion->input->readers--;
    fusion->gate = true;
    return true;
}

/* A clamp commutes with a max-pool, so those two may come in either order. */
static convoy_status absorb(struct chain *chain, const struct node *next, bool *absorbed) {
    struct fusion *fusion = &chain->fusion;
    const size_t rank = fusion->result->shape.rank;
    const size_t axis = chain->open & FUSE_CHANNELS ? 1 : rank - 1;
    *absorbed = false;
    if (chain->open & (FUSE_CHANNELS | FUSE_COLUMNS) &&
        convoy_is_affine(next, fusion->result, axis)) {
        return absorb_affine(chain, next, axis, absorbed);
    }
    if ((chain->open & FUSE_RESIDUAL && absorb_residual(fusion, next)) ||
        (chain->open & FUSE_POOL &&
         convoy_as_tiling_pool(next, &fusion->pool_height, &fusion->pool_width))) {
        chain->open &= FUSE_CLAMP;
    } else if (chain->open & FUSE_CLAMP && absorb_clamp(fusion, next)) {
        chain->open &= FUSE_CLAMP | FUSE_POOL;
    } else if (chain->open & FUSE_GATE && absorb_gate(fusion, next)) {
        chain->open = 0;
    } else if (!is_op(next, "Identity") && !is_op(next, "Dropout")) {
        return CONVOY_OK;
    }
    *absorbed = true;
    return CONVOY_OK;
}

/* A Pad with other readers stays for them. */
static const struct node *absorb_pad(struct chain *chain) {
    struct value *padded = chain->fusion.input;
    const struct node *pad = padded->producer;
    if (!(chain->open & FUSE_PAD) || !is_scheduled(chain->graph, pad) ||
        !convoy_as_zero_margins(pad, &chain->fusion.pad)) {
        return NULL;
    }
    chain->fusion.input = pad->inputs[0];
    pad->inputs[0]->readers++;
    if (--padded->readers == 0) {
        chain->graph->schedule[pad->position] = NULL;
    }
    return pad;
}

static convoy_status fuse_from(struct graph *graph, struct node *node) {
    struct chain chain = {graph, fusion_of(node), node->op->absorbs(node), 0, ""};
    const struct node *pad = absorb_pad(&chain);
    if (pad) {
        name_operator(&chain, pad);
    }
    name_operator(&chain, node);
    for (bool absorbed = true; absorbed && chain.length < LONGEST_CHAIN;) {
        struct node *next = chain.fusion.result->reader;
        if (chain.fusion.result->readers != 1 || !is_scheduled(graph, next)) {
            break;
        }
        TRY(absorb(&chain, next, &absorbed));
        if (absorbed) {
            name_operator(&chain, next);
            chain.fusion.result = next->outputs[0];
            graph->schedule[node->position] = NULL;
            node->position = next->position;
            graph->schedule[node->position] = node;
        }
    }
    if (chain.length == 1) {
        return CONVOY_OK;
    }
    chain.fusion.operators = convoy_heap_print(&graph->heap, "%s", chain.operators);
    node->fusion = convoy_heap_copy(&graph->heap, &chain.fusion, sizeof chain.fusion);
    return chain.fusion.operators && node->fusion ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* max(f(x)) = f(max(x)) for a rising f. With the pool first, f has less to do, and a convolution
 * can absorb the pool. */
static void pool_first(struct graph *graph, struct node *pool) {
    size_t height, width;
    if (!convoy_as_tiling_pool(pool, &height, &width)) {
        return;
    }
    struct value *middle = pool->inputs[0], *last = pool->outputs[0];
    struct node *function = middle->producer;
    if (middle->readers != 1 || !is_scheduled(graph, function) || !convoy_is_rising(function)) {
        return;
    }
    struct value *first = pool->inputs[0] = function->inputs[0];
    first->reader = middle->producer = pool;
    pool->outputs[0] = function->inputs[0] = middle;
    middle->shape = last->shape;
    middle->reader = last->producer = function;
    function->outputs[0] = last;

    const size_t earlier = function->position;
    function->position = pool->position;
    pool->position = earlier;
    graph->schedule[function->position] = function;
    graph->schedule[pool->position] = pool;
}

convoy_status convoy_graph_fuse(struct graph *graph) {
    drop_dead_nodes(graph);
    for (size_t i = 0; i < graph->node_count; i++) {
        if (graph->schedule[i]) {
            pool_first(graph, graph->schedule[i]);
        }
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        struct node *node = graph->schedule[i];
        if (node && !node->fusion && node->op->absorbs) {
            TRY(fuse_from(graph, node));
        }
    }
    return CONVOY_OK;
}
