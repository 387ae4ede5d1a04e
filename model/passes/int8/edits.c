/* What the 8-bit passes share. */
#include "model/ops/window.h"
#include "model/passes/int8/int8.h"

convoy_status convoy_add_table(struct graph *graph, struct node *user, const struct node *origin,
                               const struct int8_step *step, struct value *input,
                               struct value *output) {
    const struct node fresh = {.proto = origin->proto,
                               .name = origin->name,
                               .op = &convoy_table_op,
                               .int8 = convoy_heap_copy(&graph->heap, step, sizeof *step)};
    struct node *node = convoy_heap_copy(&graph->heap, &fresh, sizeof fresh);
    if (!node || !node->int8 || !step->table) {
        return CONVOY_OUT_OF_MEMORY;
    }
    TRY(convoy_init_node(graph, node, 1, 1));
    convoy_set_input(node, 0, input);
    node->outputs[0] = output;
    output->producer = node;
    convoy_schedule(graph, node, user);
    return CONVOY_OK;
}

convoy_status convoy_replace_by_table(struct graph *graph, struct node *node,
                                      const struct node *origin, const struct int8_step *step,
                                      struct value *input) {
    TRY(convoy_add_table(graph, node, origin, step, input, node->outputs[0]));
    convoy_remove_node(graph, node);
    return CONVOY_OK;
}

convoy_status convoy_make_int8(struct graph *graph, struct node *node, const struct op *op,
                               const struct int8_step *step, struct value *input,
                               struct value *output) {
    node->int8 = convoy_heap_copy(&graph->heap, step, sizeof *step);
    if (!node->int8) {
        return CONVOY_OUT_OF_MEMORY;
    }
    node->int8->operators = step->operators ? step->operators : node->op->name;
    node->original_op = node->op;
    node->op = op;
    return convoy_rewire_node(graph, node, input, output);
}

convoy_status convoy_name_operators(struct graph *graph, struct int8_step *step, const char *more) {
    enum {
        LONGEST_TEXT = 200 /* far more than any real one */
    };
    if (!step->operators || !more || strlen(step->operators) + strlen(more) > LONGEST_TEXT) {
        step->operators = step->operators ? step->operators : more;
        return CONVOY_OK;
    }
    step->operators = convoy_heap_print(&graph->heap, "%s+%s", step->operators, more);
    return step->operators ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

convoy_status convoy_append_table(struct graph *graph, struct int8_step *step,
                                  const struct int8_step *later) {
    const struct table *first = step->table;
    step->table = later->table;
    step->varies |= later->varies;
    if (first) {
        struct table *both = convoy_heap_allocate(&graph->heap, 1, sizeof *both);
        if (!both) {
            return CONVOY_OUT_OF_MEMORY;
        }
        for (size_t i = 0; i < TABLE_BYTES; i++) {
            both->entries[i] = later->table->entries[byte_at(first, i)];
        }
        both->slope = first->slope * later->table->slope;
        both->input_zero_point = first->input_zero_point;
        step->table = both;
    }
    return convoy_name_operators(graph, step, later->operators);
}

bool convoy_never_falls(const struct table *table) {
    bool rises = true;
    for (size_t i = 1; i < TABLE_BYTES; i++) {
        rises &= table->entries[i] >= table->entries[i - 1];
    }
    return rises;
}

bool convoy_only_moves(const struct node *node) {
    float fill;
    bool moves = (node->op->traits & MOVES_ELEMENTS || convoy_picks_nearest(node) ||
                  is_op(node, "Dropout")) &&
                 !is_op(node, "Concat") && !convoy_as_constant_pad(node, &fill);
    for (size_t i = 1; moves && i < node->input_count; i++) {
        moves = !node->inputs[i] || node->inputs[i]->data;
    }
    return moves;
}

static bool as_pool(const struct node *node, const char *const names[3], struct pool_params *pool) {
    const struct shape *shape = &node->inputs[0]->shape;
    struct windows windows = {.y = {1, 1, 1, 1, 1, 0, 0}};
    if (is_op(node, names[1]) || is_op(node, names[2])) {
        const size_t pixels = dims_product(shape, 2, shape->rank);
        windows.x = (struct window){pixels, 1, pixels, 1, 1, 0, 0};
        if (!pixels || !convoy_reduces_pixels(node)) {
            return false;
        }
    } else if (!is_op(node, names[0]) || convoy_slide_windows(node, NULL, &windows) != CONVOY_OK) {
        return false;
    }
    *pool = (struct pool_params){.batch = shape->dims[0],
                                 .channels = shape->dims[1],
                                 .y = windows.y,
                                 .x = windows.x,
                                 .count_padding =
                                     convoy_int_attribute(node, "count_include_pad", 0) != 0};
    return true;
}

bool convoy_as_max_pool(const struct node *node, struct pool_params *pool) {
    return as_pool(node, (const char *const[]){"MaxPool", "GlobalMaxPool", "ReduceMax"}, pool);
}

bool convoy_as_average(const struct node *node, struct pool_params *pool) {
    return as_pool(node, (const char *const[]){"AveragePool", "GlobalAveragePool", "ReduceMean"},
                   pool) &&
           pool->y.taps * pool->x.taps <= MOST_AVERAGED_BYTES;
}

static convoy_status pad_bytes(struct graph *graph, struct node *node, uint8_t fill,
                               struct value **bytes) {
    struct value *constant;
    TRY(convoy_add_constant(graph, CONVOY_UINT8, &(struct shape){0}, &fill, &constant));
    TRY(convoy_add_node(graph, node,
                        NODE_LIKE(node, {*bytes, operand(node, 1), constant, operand(node, 3)}),
                        bytes));
    convoy_remove_node(graph, node);
    return CONVOY_OK;
}

convoy_status convoy_move_bytes(struct graph *graph, struct node *node, uint8_t fill,
                                struct value **bytes) {
    float old_fill;
    if (convoy_as_constant_pad(node, &old_fill)) {
        return pad_bytes(graph, node, fill, bytes);
    }
    struct value *input = *bytes;
    struct int8_step step = {0};
    TRY(convoy_add_value(graph, node->outputs[0], input->type, bytes));
    if (convoy_as_max_pool(node, &step.pool)) {
        return convoy_make_int8(graph, node, &convoy_int8_max_pool_op, &step, input, *bytes);
    }
    TRY(convoy_rewire_node(graph, node, input, *bytes));
    for (size_t i = 1; node->op->traits & MANY_OUTPUTS && i < node->output_count; i++) {
        TRY(convoy_add_value(graph, node->outputs[i], input->type, &node->outputs[i]));
        node->outputs[i]->producer = node;
    }
    return CONVOY_OK;
}
