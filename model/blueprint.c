#include "model/blueprint.h"

#include "core/memory.h"
#include "dispatch/dispatcher.h"
#include "model/ops/op.h"

#include <stdatomic.h>

struct blueprint {
    atomic_size_t owners;
    struct graph graph; /* whose heap holds everything else */
    convoy_dispatcher dispatcher;
};

/* Whether the node survived pruning, and has to be inferred again for other inputs. */
static bool is_kept(const struct node *node) {
    return node->op && node->outputs[0]->varies;
}

/* Copying one graph to another, which happens both into a blueprint and out of it. */
struct copier {
    const struct graph *from;
    struct graph *to;
    struct value **copies; /* by the original's index */
};

/* A value that varies starts unknown again. */
static struct value *copy_value(const struct copier *copier, const struct value *value) {
    struct value **copy = &copier->copies[value - copier->from->values];
    if (!*copy) {
        *copy = &copier->to->values[copier->to->value_count++];
        (*copy)->name = value->name;
        (*copy)->varies = value->varies;
        if (!value->varies) {
            (*copy)->known = true;
            (*copy)->type = value->type;
            (*copy)->foreign_type = value->foreign_type;
            (*copy)->half = value->half;
            (*copy)->shape = value->shape;
            (*copy)->data = value->data;
            (*copy)->home = value->home;
            (*copy)->encoding = value->encoding;
        }
    }
    return *copy;
}

static convoy_status copy_node(const struct copier *copier, const struct node *node,
                               struct node *copy) {
    copier->to->nodes[copier->to->node_count++] = copy;
    copy->proto = node->proto;
    copy->name = node->name;
    copy->op = node->original_op ? node->original_op : node->op;
    copy->opset = node->opset;
    copy->shared = node->shared;
    TRY(convoy_init_node(copier->to, copy, node->input_count, node->output_count));
    struct value *const *inputs = node->original_values, *const *outputs =
                                                             inputs + node->input_count;
    for (size_t i = 0; i < node->input_count; i++) {
        convoy_set_input(copy, i, inputs[i] ? copy_value(copier, inputs[i]) : NULL);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        copy->outputs[i] = copy_value(copier, outputs[i]);
        copy->outputs[i]->producer = copy;
    }
    convoy_schedule(copier->to, copy, NULL);
    return CONVOY_OK;
}

static convoy_status copy_graph(const struct graph *from, struct graph *to,
                                struct value ***copies) {
    struct heap *heap = &to->heap;
    size_t value_count = from->input_count + from->output_count, node_count = 0;
    for (size_t i = 0; i < from->node_count; i++) {
        const struct node *node = from->nodes[i];
        node_count += is_kept(node);
        value_count += is_kept(node) ? node->input_count + node->output_count : 0;
    }
    *copies = convoy_heap_allocate(heap, from->value_count, sizeof **copies);
    to->values =
        convoy_heap_allocate(heap, size_min(value_count, from->value_count), sizeof *to->values);
    struct node *nodes = convoy_heap_allocate(heap, node_count, sizeof *nodes);
    to->nodes = convoy_heap_allocate(heap, node_count, sizeof *to->nodes);
    to->inputs = convoy_heap_allocate(heap, from->input_count, sizeof *to->inputs);
    to->outputs = convoy_heap_allocate(heap, from->output_count, sizeof *to->outputs);
    if (!*copies || !to->values || !nodes || !to->nodes || !to->inputs || !to->outputs) {
        return CONVOY_OUT_OF_MEMORY;
    }
    const struct copier copier = {from, to, *copies};
    for (to->input_count = 0; to->input_count < from->input_count; to->input_count++) {
        const struct input *input = &from->inputs[to->input_count];
        to->inputs[to->input_count] =
            (struct input){.value = copy_value(&copier, input->value), .declared = input->declared};
    }
    for (size_t i = 0; i < from->node_count; i++) {
        TRY(is_kept(from->nodes[i]) ? copy_node(&copier, from->nodes[i], nodes++) : CONVOY_OK);
    }
    for (to->output_count = 0; to->output_count < from->output_count; to->output_count++) {
        to->outputs[to->output_count] = copy_value(&copier, from->outputs[to->output_count]);
    }
    return convoy_use_outputs(to);
}

convoy_status convoy_blueprint_build(const struct blueprint *blueprint, struct graph *graph) {
    struct value **copies;
    graph->reshapable = true;
    return copy_graph(&blueprint->graph, graph, &copies);
}

/* The rest makes a blueprint independent of the graph that it was copied from. */

static convoy_status keep_text(struct heap *heap, const char **text) {
    *text = convoy_heap_copy_text(heap, *text);
    return *text ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static bool is_only_packed(const struct value *value) {
    for (const struct use *use = value->uses; use; use = use->next) {
        if (!use->node || !use->node->shared || use != &use->node->uses[1]) {
            return false;
        }
    }
    return true;
}

/* The first model uses the blueprint's copy of a constant too, as all later ones do. */
static convoy_status keep_data(struct heap *heap, struct graph *graph, struct value *original,
                               struct value *kept) {
    void *room = convoy_heap_allocate_aligned(heap, value_bytes(kept), 1);
    if (!room) {
        return CONVOY_OUT_OF_MEMORY;
    }
    convoy_move_data(graph, original, room, HOME_BLUEPRINT);
    kept->data = room;
    kept->home = HOME_BLUEPRINT;
    return CONVOY_OK;
}

static convoy_status keep_encoding(struct heap *heap, struct graph *graph, struct value *kept) {
    struct encoding *original = kept->encoding, copy = *original;
    copy.scales = convoy_heap_copy(heap, copy.scales, copy.count * sizeof *copy.scales);
    copy.zero_points =
        convoy_heap_copy(heap, copy.zero_points, copy.count * sizeof *copy.zero_points);
    copy.integers.data = RELEASED_DATA;
    copy.integers.home = HOME_GRAPH;
    TRY(is_only_packed(kept) ? CONVOY_OK
                             : keep_data(heap, graph, &original->integers, &copy.integers));
    kept->encoding = convoy_heap_copy(heap, &copy, sizeof copy);
    return copy.scales && copy.zero_points && kept->encoding ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static convoy_status keep_value(struct heap *heap, struct graph *graph, struct value *original,
                                struct value *kept) {
    TRY(keep_text(heap, &kept->name));
    kept->home = HOME_GRAPH;
    if (!kept->data) {
        return CONVOY_OK;
    }
    TRY(kept->encoding ? keep_encoding(heap, graph, kept) : CONVOY_OK);
    if (is_only_packed(kept)) {
        kept->data = RELEASED_DATA;
        return CONVOY_OK;
    }
    return kept->data == ENCODED_DATA ? CONVOY_OK : keep_data(heap, graph, original, kept);
}

static convoy_status keep_messages(struct graph *kept) {
    struct heap *heap = &kept->heap;
    for (struct node *node = kept->first; node; node = node->next) {
        TRY(keep_text(heap, &node->name));
        node->proto = convoy_copy_message(heap, &node->proto->base);
        TRY(node->proto ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    }
    for (struct input *input = kept->inputs; input < kept->inputs + kept->input_count; input++) {
        input->declared = convoy_copy_message(heap, &input->declared->base);
        TRY(input->declared ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    }
    return CONVOY_OK;
}

static convoy_status keep_dispatcher(struct blueprint *blueprint, const convoy_dispatcher *given) {
    struct heap *heap = &blueprint->graph.heap;
    convoy_dispatcher *kept = &blueprint->dispatcher;
    *kept = *given;
    kept->measure = CONVOY_MEASURE_NEVER;
    kept->log = (struct log){0};
    kept->store = (struct tuning_store){0};
    kept->clock = NULL;
    struct forcing *forcing = &kept->forcing;
    forcing->text = NULL;
    forcing->items =
        convoy_heap_copy(heap, forcing->items, forcing->count * sizeof *forcing->items);
    TRY(forcing->items ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    for (size_t i = 0; i < forcing->count; i++) {
        TRY(forcing->items[i].node ? keep_text(heap, &forcing->items[i].node) : CONVOY_OK);
    }
    return CONVOY_OK;
}

static convoy_status share_convolutions(struct heap *heap, struct graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++) {
        struct node *node = graph->nodes[i];
        if (node->scheduled && shares_weights(node)) {
            node->shared = convoy_heap_allocate(heap, 1, sizeof *node->shared);
            TRY(node->shared ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_blueprint_create(struct graph *graph, struct blueprint **blueprint) {
    *blueprint = convoy_allocate(1, sizeof **blueprint);
    if (!*blueprint) {
        return FAIL_OUT_OF_MEMORY();
    }
    atomic_init(&(*blueprint)->owners, 1);
    struct graph *kept = &(*blueprint)->graph;
    struct value **copies;
    TRY(share_convolutions(&kept->heap, graph));
    TRY(copy_graph(graph, kept, &copies));
    for (size_t i = 0; i < graph->value_count; i++) {
        TRY(copies[i] ? keep_value(&kept->heap, graph, &graph->values[i], copies[i]) : CONVOY_OK);
    }
    TRY(keep_messages(kept));
    return keep_dispatcher(*blueprint, graph->options->dispatcher);
}

convoy_dispatcher convoy_blueprint_dispatcher(const struct blueprint *blueprint) {
    return blueprint->dispatcher;
}

struct blueprint *convoy_blueprint_retain(struct blueprint *blueprint) {
    atomic_fetch_add_explicit(&blueprint->owners, 1, memory_order_relaxed);
    return blueprint;
}

void convoy_blueprint_release(struct blueprint *blueprint) {
    if (!blueprint || atomic_fetch_sub_explicit(&blueprint->owners, 1, memory_order_acq_rel) > 1) {
        return;
    }
    for (const struct node *node = blueprint->graph.first; node; node = node->next) {
        convoy_conv_destroy(node->shared ? node->shared->conv : NULL);
    }
    convoy_heap_release(&blueprint->graph.heap);
    convoy_release(blueprint);
}
