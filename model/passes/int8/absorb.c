/* An 8-bit layer takes over the nodes after it, in the order of kernels/int8/requantization.h:
 *
 *     max_pool(table(second rounding(first rounding(layer(pad(input))), residual or shifts)))
 *
 * It then runs where the last of them did. A sum or a product takes over a table. No fusion here
 * changes a bit of any result. */
#include "model/ops/conv.h"
#include "model/ops/window.h"
#include "model/passes/int8/int8.h"

static struct byte_range *last_range(struct node *node) {
    struct conv_quantization *layer = &node->int8->layer.quantization;
    if (!is_int8_layer(node)) {
        return &node->int8->numbers.range;
    }
    return layer->form.rounds_twice ? &layer->numbers.second : &layer->numbers.first;
}

/* The numbers of a layer whose packed weights are shared must be the same for every shape, even for
 * one that its pool does not tile. */
static bool can_pack(const struct node *node, const struct node *next) {
    return !shares_weights(node) || (!next->int8->varies && !node->int8->layer.pool_height);
}

static bool as_range(const struct table *table, struct byte_range *range) {
    const uint8_t low = byte_at(table, range->min), high = byte_at(table, range->max);
    for (size_t i = range->min; i <= range->max; i++) {
        if (byte_at(table, i) != size_min(size_max(i, low), high)) {
            return false;
        }
    }
    const bool fits = low <= high;
    *range = fits ? (struct byte_range){range->zero_point, low, high} : *range;
    return fits;
}

static bool keeps_order(const struct table *table) {
    return convoy_never_falls(table) && table->entries[0] >= 0;
}

static convoy_status absorb_table(struct graph *graph, struct node *node, const struct node *next,
                                  bool *absorbed) {
    struct int8_step *step = node->int8, later = *next->int8;
    struct conv_quantization *layer = &step->layer.quantization;
    if (next->outputs[0]->type == CONVOY_FLOAT32 || !can_pack(node, next) ||
        (step->layer.pool_height && !keeps_order(later.table))) {
        return CONVOY_OK;
    }
    *absorbed = true;
    if (!step->table && as_range(later.table, last_range(node))) {
        return convoy_name_operators(graph, step, later.operators);
    }
    later.operators = later.operators ? later.operators : next->op->name;
    if (!step->table && is_int8_layer(node) && !layer->form.rounds_twice &&
        convoy_as_rescaling(later.table, layer->numbers.first, &layer->numbers.second)) {
        layer->numbers.rescale = later.table->slope;
        layer->form.rounds_twice = true;
        return convoy_name_operators(graph, step, later.operators);
    }
    *absorbed = is_int8_layer(node) || is_int8_binary(node);
    return *absorbed ? convoy_append_table(graph, step, &later) : CONVOY_OK;
}

static bool is_per_channel(const struct node *node, const struct value *value) {
    const size_t back = node->op == &convoy_int8_conv_op ? node->outputs[0]->shape.rank - 2 : 0;
    return value->data && shape_count(&value->shape) == dim_from_end(&value->shape, back);
}

/* A reshaped layer makes the choice that the first one did, even if it must broadcast. */
static bool takes_residual(const struct node *node, const struct value *other) {
    return is_already_packed(node) ? node->shared->conv->plan.whole.epilogue.residual
                                   : !other->data && !node->int8->layer.pool_height &&
                                         same_shape(&other->shape, &node->outputs[0]->shape);
}

static convoy_status absorb_sum(struct graph *graph, struct node *node, const struct node *next,
                                bool *absorbed) {
    struct int8_layer *layer = &node->int8->layer;
    struct conv_quantization *quantization = &layer->quantization;
    const struct rescaling *sum = &next->int8->numbers;
    const bool first = next->inputs[0] == node->outputs[0];
    const float own_scale = first ? sum->a_scale : sum->b_scale;
    const float other_scale = first ? sum->b_scale : sum->a_scale;
    const uint8_t other_zero = first ? sum->b_zero_point : sum->a_zero_point;
    struct value *other = next->inputs[first];
    if (node->int8->table || quantization->form.rounds_twice || !can_pack(node, next) ||
        quantization->numbers.first.zero_point != (first ? sum->a_zero_point : sum->b_zero_point) ||
        !same_shape(&next->outputs[0]->shape, &node->outputs[0]->shape)) {
        return CONVOY_OK;
    }
    if (is_per_channel(node, other) && (own_scale > 0 || !layer->pool_height)) {
        float *shifts =
            convoy_heap_allocate(&graph->heap, layer->shape.out_channels, sizeof *shifts);
        if (!shifts) {
            return CONVOY_OUT_OF_MEMORY;
        }
        for (size_t i = 0; i < layer->shape.out_channels; i++) {
            const uint8_t byte = ((const uint8_t *)other->data)[value_bytes(other) > 1 ? i : 0];
            shifts[i] = (float)(byte - other_zero) * other_scale;
        }
        quantization->shifts = shifts;
        quantization->form.has_shifts = true;
    } else if (takes_residual(node, other)) {
        layer->residual = other;
        quantization->numbers.residual_zero_point = other_zero;
        quantization->numbers.residual_scale = other_scale;
        convoy_set_use(&node->uses[node->input_count + USE_RESIDUAL], other);
    } else {
        return CONVOY_OK;
    }
    *absorbed = quantization->form.rounds_twice = true;
    quantization->numbers.rescale = own_scale;
    quantization->numbers.second = sum->range;
    return convoy_name_operators(graph, node->int8, next->int8->operators);
}

/* Kernels pool the sums, so a larger one must never be rounded to a smaller byte. */
static bool has_rising_roundings(const struct int8_layer *layer) {
    const struct conv_quantization *quantization = &layer->quantization;
    bool rising = quantization->numbers.rescale >= 0;
    for (size_t i = 0; i < layer->shape.out_channels; i++) {
        rising &= quantization->scales[i] >= 0;
    }
    return rising;
}

static convoy_status absorb_pool(struct graph *graph, struct node *node, const struct node *next,
                                 bool *absorbed) {
    struct int8_layer *layer = &node->int8->layer;
    const struct pool_params *pool = &next->int8->pool;
    if (layer->residual || layer->pool_height || strcmp(next->original_op->name, "MaxPool") != 0 ||
        !window_tiles(&pool->y) || !window_tiles(&pool->x) || !has_rising_roundings(layer)) {
        return CONVOY_OK;
    }
    layer->pool_height = pool->y.taps;
    layer->pool_width = pool->x.taps;
    *absorbed = true;
    return convoy_name_operators(graph, node->int8, next->int8->operators);
}

/* As for a float layer: see absorb_pad in fuse.c, and `absorbs` in ops/conv.c. */
static convoy_status absorb_pad(struct graph *graph, struct node *node) {
    struct node *pad = node->inputs[0]->producer;
    struct int8_step *step = node->int8;
    convoy_conv_shape *shape = &step->layer.shape;
    struct margins margins;
    if (!pad || (shares_weights(node) && shape->filter_height * shape->filter_width == 1) ||
        !convoy_as_margins(pad, step->layer.quantization.numbers.input_zero_point, &margins)) {
        return CONVOY_OK;
    }
    TRY(convoy_describe_conv(node, margins, shape));
    convoy_set_input(node, 0, pad->inputs[0]);
    if (!convoy_is_read(pad)) {
        convoy_remove_node(graph, pad);
    }
    const char *own = step->operators;
    step->operators = pad->op->name;
    return convoy_name_operators(graph, step, own);
}

static convoy_status absorb(struct graph *graph, struct node *node, const struct node *next,
                            bool *absorbed) {
    if (next->op == &convoy_table_op && node->op != &convoy_table_op &&
        node->op != &convoy_int8_max_pool_op) {
        return absorb_table(graph, node, next, absorbed);
    }
    if (next->op == &convoy_int8_add_op && is_int8_layer(node)) {
        return absorb_sum(graph, node, next, absorbed);
    }
    return next->op == &convoy_int8_max_pool_op && node->op == &convoy_int8_conv_op
               ? absorb_pool(graph, node, next, absorbed)
               : CONVOY_OK;
}

convoy_status convoy_absorb_in_integers(struct graph *graph, struct node *node) {
    if (!node->int8) {
        return CONVOY_OK;
    }
    if (is_int8_layer(node)) {
        return node->op == &convoy_int8_conv_op ? absorb_pad(graph, node) : CONVOY_OK;
    }
    /* Of two layers that a sum reads, the later one need not move. */
    const size_t operands = is_int8_binary(node) ? 2 : 1;
    const size_t first = operands == 2 && node->inputs[1]->producer == node->previous;
    for (size_t i = 0; i < operands; i++) {
        const struct value *input = node->inputs[i ^ first];
        struct node *before = input->producer;
        bool absorbed = false;
        if (!input->data && before && before->int8 && only_reader(input)) {
            TRY(absorb(graph, before, node, &absorbed));
        }
        if (absorbed) {
            convoy_schedule(graph, before, node);
            convoy_remove_node(graph, node);
            return convoy_rewire_node(graph, before, before->inputs[0], node->outputs[0]);
        }
    }
    return CONVOY_OK;
}
