/* Shape inference and constant folding. Refusals are collected, so that one message lists all. */
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/read/constant.h"
#include "model/refusals.h"

static convoy_status check_input_type(const struct input *input) {
    if (!input->value->readers) {
        return CONVOY_OK;
    }
    if (!input->declared) {
        return FAIL(CONVOY_UNSUPPORTED, "only tensors are supported, not sequences or maps");
    }
    if (!is_tensor_type(input->declared->elem_type)) {
        return FAIL(CONVOY_UNSUPPORTED, "it is %s, not " TENSOR_TYPE_NAMES,
                    convoy_type_name(input->declared->elem_type));
    }
    return CONVOY_OK;
}

static convoy_status check_output_type(const struct value *output) {
    const int foreign_type = output->widened ? ONNX_FLOAT64 : output->foreign_type;
    if (output->known && foreign_type) {
        return FAIL(CONVOY_UNSUPPORTED, "it is %s, not " TENSOR_TYPE_NAMES,
                    convoy_type_name(foreign_type));
    }
    return CONVOY_OK;
}

static void pass_demand_back(const struct node *node) {
    bool demanded = false;
    for (size_t i = 0; i < node->output_count; i++) {
        demanded |= node->outputs[i]->demand && !(node->op->traits & READS_ONLY_SHAPE);
    }
    for (size_t i = 0; i < node->input_count; i++) {
        struct value *input = node->inputs[i];
        if (input && in_set(node->op->fixed, i)) {
            input->demand = DEMAND_DIRECT;
        } else if (input && demanded && !input->demand) {
            input->demand = DEMAND_INDIRECT;
        }
    }
}

static bool all_constant(struct value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (values[i] && !values[i]->data) {
            return false;
        }
    }
    return true;
}

/* An operator that only moves elements can fold a foreign constant in the type that holds it. */
static bool takes_foreign_type(const struct node *node, const struct value *input) {
    if (node->op->traits & MOVES_ELEMENTS) {
        return input->foreign_type == node->inputs[0]->foreign_type &&
               all_constant(node->inputs, node->input_count);
    }
    return node->op->traits & READS_ANY_TYPE;
}

/* The other operands that must be known while loading are weights and settings. */
static bool decides_shape(const struct node *node, const struct value *fixed) {
    return onnx_type(fixed) == CONVOY_INT32 || onnx_type(fixed) == CONVOY_INT64 ||
           is_op(node, "Resize") || is_op(node, "Upsample") || is_op(node, "Range");
}

static bool widens_bytes(const struct node *node) {
    return node->op->traits & WIDENS_BYTES && is_byte_type(node->inputs[0]->type);
}

static bool takes_type_of(const struct node *node, size_t index) {
    const struct value *input = node->inputs[index];
    if (index == 0 && widens_bytes(node)) {
        return true;
    }
    if (in_set(node->op->floats, index)) {
        return onnx_type(input) == CONVOY_FLOAT32;
    }
    if (input->foreign_type) {
        return takes_foreign_type(node, input);
    }
    return !is_byte_type(input->type) || node->op->traits & (TAKES_BYTES | READS_ANY_TYPE) ||
           (node->op->traits & MOVES_ELEMENTS && input->type == node->inputs[0]->type);
}

static convoy_status check_operand(const struct node *node, size_t index) {
    const struct op *op = node->op;
    const struct value *input = node->inputs[index];
    if (!takes_type_of(node, index)) {
        return FAIL(CONVOY_UNSUPPORTED, "its input \"%s\" is %s, which is not supported here",
                    input->name, convoy_type_name(onnx_type(input)));
    }
    if (in_set(op->fixed, index) && !input->data) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "%sits input \"%s\" is computed at run time, but must be known while loading",
                    decides_shape(node, input) ? "data-dependent shapes are not supported: " : "",
                    input->name);
    }
    return CONVOY_OK;
}

static size_t results(const struct node *node) {
    return node->op->traits & MANY_OUTPUTS ? node->output_count : 1;
}

/* The model gives float results the type of this operand. Null if there is none. */
static const struct value *first_float(const struct node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && onnx_type(node->inputs[i]) == CONVOY_FLOAT32) {
            return node->inputs[i];
        }
    }
    return NULL;
}

/* A float64 constant beside a widened float16 becomes a float32 too. */
static convoy_status narrow_constants(struct graph *graph, struct node *node) {
    const struct value *leader = first_float(node);
    for (size_t i = 0; leader && leader->widened && i < node->input_count; i++) {
        struct value *input = node->inputs[i];
        if (input && input->data && input->foreign_type == ONNX_FLOAT64) {
            TRY(convoy_rewire_node(graph, node, node->inputs[0], node->outputs[0]));
            TRY(convoy_add_cast(graph, node, CONVOY_FLOAT32, &input));
            input->widened = true;
            convoy_set_input(node, i, input);
        }
    }
    return CONVOY_OK;
}

/* Whether the operand's elements may stay as they are in the file, even as integers. */
static bool waits_for_data(const struct node *node, size_t index) {
    const struct value *input = node->inputs[index];
    return (index == 1 && node->op->traits & PACKS_WEIGHTS) ||
           (input && input->data == ENCODED_DATA && input->shape.rank && is_op(node, "Transpose"));
}

static convoy_status infer_outputs(struct graph *graph, struct node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i]) {
            TRY(check_operand(node, i));
        }
        if (!waits_for_data(node, i)) {
            TRY(convoy_align_data(graph, node->inputs[i]));
        }
    }
    const struct value *first = operand(node, 0), *leader = first_float(node);
    for (size_t i = 0; i < results(node); i++) {
        struct value *output = node->outputs[i];
        /* A known output comes from the node that this one replaces, and stays what it was. */
        output->half = output->known ? output->half : leader && leader->half;
        output->widened = output->known ? output->widened : leader && leader->widened;
        output->known = false;
        output->shape = (struct shape){0};
        output->type = first ? first->type : CONVOY_FLOAT32;
        output->foreign_type = first && node->op->traits & MOVES_ELEMENTS ? first->foreign_type : 0;
    }
    TRY(node->op->infer(graph, node));
    for (size_t i = 0; i < results(node); i++) {
        TRY(convoy_check_size(&node->outputs[i]->shape, node->outputs[i]->type));
    }
    for (size_t i = 0; i < results(node); i++) {
        node->outputs[i]->known = true;
        node->outputs[i]->half &= onnx_type(node->outputs[i]) == CONVOY_FLOAT32;
        node->outputs[i]->widened &= onnx_type(node->outputs[i]) == CONVOY_FLOAT32;
        if (shape_count(&node->outputs[i]->shape) == 0) {
            node->outputs[i]->home = HOME_GRAPH;
            node->outputs[i]->data = NO_ELEMENTS;
        }
    }
    return CONVOY_OK;
}

static convoy_status fold(struct graph *graph, struct node *node) {
    TRY(convoy_align_data(graph, operand(node, 1)));
    node->why_exact = "its result is a constant, which anything may read";
    TRY(convoy_fold(&graph->heap, node, graph->options->dispatcher));
    for (size_t i = 0; i < results(node); i++) {
        node->outputs[i]->home = HOME_OWN_BLOCK;
    }
    return CONVOY_OK;
}

/* A node leaves the schedule once its results are constants, or other nodes give them. */
static convoy_status simplify(struct graph *graph, struct node *node) {
    if (!all_constant(node->outputs, results(node))) {
        if (widens_bytes(node)) {
            TRY(convoy_widen_bytes(graph, node));
        } else if (node->op->expand) {
            TRY(node->op->expand(graph, node));
        }
    }
    if (node->scheduled && node->op->lower && !all_constant(node->outputs, results(node))) {
        if (!all_constant(node->inputs, node->input_count)) {
            return CONVOY_OK;
        }
        TRY(fold(graph, node));
    }
    convoy_remove_node(graph, node);
    for (size_t i = 0; i < node->input_count; i++) {
        struct value *input = node->inputs[i];
        if (input && !input->readers && !input->needed_later) {
            convoy_release_data(graph, input);
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_infer_node(struct graph *graph, struct node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && !node->inputs[i]->known) {
            return CONVOY_OK;
        }
    }
    TRY(narrow_constants(graph, node));
    TRY(infer_outputs(graph, node));
    const convoy_status status = simplify(graph, node);
    for (size_t i = 0; status != CONVOY_OK && i < node->output_count; i++) {
        node->outputs[i]->known = false;
    }
    return status;
}

static convoy_status read_initializer(struct graph *graph, struct value *value) {
    const convoy_status status =
        value->sparse
            ? FAIL(CONVOY_UNSUPPORTED, "sparse tensors are not supported")
            : convoy_read_constant(&graph->heap, &graph->files, value->initializer, value);
    value->known = status == CONVOY_OK;
    return status;
}

static convoy_status find_ops(struct graph *graph, struct refusals *refusals) {
    for (size_t i = 0; i < graph->input_count; i++) {
        const struct input *input = &graph->inputs[i];
        TRY(convoy_collect_value(refusals, "input", input->value->name, check_input_type(input)));
    }
    for (struct node *node = graph->first; node; node = node->next) {
        if (!node->op) {
            const convoy_status status = convoy_find_op(node);
            /* A node in a branch is judged only once that is taken. */
            TRY(convoy_collect_node(refusals, node, node->decision ? CONVOY_OK : status));
        }
    }
    for (const struct node *node = graph->last; node; node = node->previous) {
        if (node->op) {
            pass_demand_back(node);
        }
    }
    return CONVOY_OK;
}

/* A blueprint will need whatever a varying node reads, even if that node folds for these inputs. */
static void mark_varying(struct graph *graph) {
    for (size_t i = 0; i < graph->input_count; i++) {
        graph->inputs[i].value->varies = true;
    }
    for (const struct node *node = graph->first; node; node = node->next) {
        bool varies = false;
        for (size_t i = 0; i < node->input_count; i++) {
            varies |= node->inputs[i] && node->inputs[i]->varies;
        }
        for (size_t i = 0; varies && i < node->input_count; i++) {
            if (node->inputs[i]) {
                node->inputs[i]->needed_later = true;
            }
        }
        for (size_t i = 0; i < node->output_count; i++) {
            node->outputs[i]->varies = varies;
        }
    }
}

static convoy_status infer_nodes(struct graph *graph, struct refusals *refusals) {
    for (struct value *value = graph->values; value < graph->values + graph->value_count; value++) {
        if (value->initializer && value->readers) {
            TRY(convoy_collect_value(refusals, "initializer", value->name,
                                     read_initializer(graph, value)));
        }
    }
    TRY(convoy_graph_bind_inputs(graph));
    if (graph->reshapable) {
        mark_varying(graph);
    }
    for (struct node *node = graph->first, *next; node; node = next) {
        next = node->next;
        if (!convoy_is_taken(node)) {
            convoy_remove_node(graph, node);
            node->op = NULL;
        } else if (node->op) {
            TRY(convoy_collect_node(refusals, node, convoy_infer_node(graph, node)));
        } else if (node->decision) {
            TRY(convoy_collect_node(refusals, node, convoy_find_op(node)));
        }
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        const struct value *output = graph->outputs[i];
        TRY(convoy_collect_value(refusals, "output", output->name, check_output_type(output)));
    }
    return CONVOY_OK;
}

convoy_status convoy_infer(struct graph *graph) {
    struct refusals own = {0}, *refusals = graph->refusals ? graph->refusals : &own;
    convoy_status status = find_ops(graph, refusals);
    if (status == CONVOY_OK) {
        status = infer_nodes(graph, refusals);
        /* Refusals come first: fixing the inputs would not help a model that cannot run. */
        if (refusals->part_count && status != CONVOY_OUT_OF_MEMORY) {
            status = convoy_report_refusals(refusals);
        }
    }
    convoy_heap_release(&own.heap);
    return status;
}
