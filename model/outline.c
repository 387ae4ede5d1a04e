/* Describing a model from its graph as the file has it, before any shape is known. */
#include "model/outline.h"

#include "core/error.h"
#include "core/memory.h"
#include "dispatch/dispatcher.h"
#include "model/passes/passes.h"

#include <stdlib.h>

static convoy_status declare(struct heap *heap, const char *name,
                             const ConvoyOnnx__TensorType *type, convoy_declared_tensor *tensor) {
    const ConvoyOnnx__Shape *shape = type ? type->shape : NULL;
    const size_t rank = shape ? shape->n_dim : 0;
    int64_t *dims = convoy_heap_allocate(heap, rank, sizeof *dims);
    const char **symbols = convoy_heap_allocate(heap, rank, sizeof *symbols);
    *tensor = (convoy_declared_tensor){
        .name = convoy_heap_copy_text(heap, name),
        .type = type ? type->elem_type : 0,
        .type_name = type && type->elem_type ? convoy_type_name(type->elem_type) : "unknown",
        .has_shape = shape != NULL,
        .rank = rank,
        .dims = dims,
        .symbols = symbols,
    };
    if (!dims || !symbols || !tensor->name) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t axis = 0; axis < rank; axis++) {
        const ConvoyOnnx__Dimension *dim = shape->dim[axis];
        dims[axis] = dim->has_dim_value && dim->dim_value >= 0 ? dim->dim_value : -1;
        if (dims[axis] < 0 && *text_of(dim->dim_param)) {
            symbols[axis] = convoy_heap_copy_text(heap, dim->dim_param);
            TRY(symbols[axis] ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
        }
    }
    return CONVOY_OK;
}

static convoy_status declare_interface(const struct graph *graph, const ConvoyOnnx__Graph *proto,
                                       convoy_outline *outline) {
    struct heap *heap = &outline->heap;
    outline->input_count = graph->input_count;
    outline->output_count = graph->output_count;
    outline->inputs = convoy_heap_allocate(heap, graph->input_count + graph->output_count,
                                           sizeof *outline->inputs);
    if (!outline->inputs) {
        return CONVOY_OUT_OF_MEMORY;
    }
    outline->outputs = outline->inputs + graph->input_count;
    for (size_t i = 0; i < graph->input_count; i++) {
        const struct input *input = &graph->inputs[i];
        TRY(declare(heap, input->value->name, input->declared, &outline->inputs[i]));
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        const ConvoyOnnx__ValueInfo *info = proto->output[i];
        TRY(declare(heap, text_of(info->name), info->type ? info->type->tensor_type : NULL,
                    &outline->outputs[i]));
    }
    return CONVOY_OK;
}

static int by_name(const void *a, const void *b) {
    const struct operator_count *first = a, *second = b;
    return strcmp(first->name, second->name);
}

static int by_count(const void *a, const void *b) {
    const struct operator_count *first = a, *second = b;
    if (first->count == second->count) {
        return by_name(a, b);
    }
    return first->count > second->count ? -1 : 1;
}

/* Gives each node a row, sorts them, and merges the runs. */
static convoy_status count_operators(struct graph *graph, convoy_outline *outline) {
    for (const struct node *node = graph->first; node; node = node->next) {
        outline->node_count++;
    }
    struct operator_count *rows =
        convoy_heap_allocate(&graph->heap, outline->node_count, sizeof *rows);
    if (!rows) {
        return CONVOY_OUT_OF_MEMORY;
    }
    struct operator_count *row = rows;
    for (const struct node *node = graph->first; node; node = node->next, row++) {
        const char *type = text_of(node->proto->op_type), *domain = node->proto->domain;
        row->name = is_default_domain(domain)
                        ? type
                        : convoy_heap_print(&graph->heap, "%s.%s", domain, type);
        TRY(row->name ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    }
    qsort(rows, outline->node_count, sizeof *rows, by_name);
    size_t kinds = 0;
    for (size_t i = 0; i < outline->node_count; i++) {
        if (kinds == 0 || by_name(&rows[i], &rows[kinds - 1]) != 0) {
            rows[kinds].name = convoy_heap_copy_text(&outline->heap, rows[i].name);
            TRY(rows[kinds++].name ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
        }
        rows[kinds - 1].count++;
    }
    qsort(rows, kinds, sizeof *rows, by_count);
    outline->operator_count = kinds;
    outline->operators = convoy_heap_copy(&outline->heap, rows, kinds * sizeof *rows);
    return outline->operators ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static void add_weights(const ConvoyOnnx__Tensor *tensor, convoy_outline *outline) {
    size_t count = 1;
    for (size_t axis = 0; axis < tensor->n_dims; axis++) {
        count = size_mul(count, tensor->dims[axis] < 0 ? 0 : (size_t)tensor->dims[axis]);
    }
    const size_t bits = size_mul(count, convoy_type_bits(tensor->data_type));
    outline->weights = size_add(outline->weights, count);
    outline->weight_bytes = size_add(outline->weight_bytes, divide_up(bits, 8));
}

static void count_weights(const struct graph *graph, convoy_outline *outline) {
    for (size_t i = 0; i < graph->value_count; i++) {
        if (graph->values[i].initializer && graph->values[i].readers) {
            add_weights(graph->values[i].initializer, outline);
        }
    }
    for (const struct node *node = graph->first; node; node = node->next) {
        const bool constant = strcmp(text_of(node->proto->op_type), "Constant") == 0;
        if (constant && node->proto->n_attribute && node->proto->attribute[0]->t) {
            add_weights(node->proto->attribute[0]->t, outline);
        }
    }
}

static convoy_status describe(struct graph *graph, convoy_outline *outline) {
    const ConvoyOnnx__Model *proto = NULL;
    TRY(convoy_read_graph(graph, &proto));
    TRY(convoy_prune(graph));
    convoy_drop_unused_inputs(graph);
    outline->opset = graph->opset;
    count_weights(graph, outline);
    TRY(count_operators(graph, outline));
    return declare_interface(graph, proto->graph, outline);
}

static convoy_status read_outline(const char *path, const void *bytes, size_t size,
                                  convoy_outline **result) {
    if (!result) {
        return FAIL(CONVOY_INVALID, "outline is null");
    }
    *result = NULL;
    if (!path && !bytes) {
        return FAIL(CONVOY_INVALID, "%s is null", size ? "bytes" : "path");
    }
    convoy_dispatcher silent = {0};
    struct graph graph = {.files = {.path = path, .model = {bytes, size, false}},
                          .options = &(convoy_model_options){.dispatcher = &silent}};
    convoy_outline *outline = convoy_allocate(1, sizeof *outline);
    const convoy_status status = outline ? describe(&graph, outline) : FAIL_OUT_OF_MEMORY();
    convoy_unmap_files(&graph.files);
    convoy_heap_release(&graph.heap);
    if (status != CONVOY_OK) {
        convoy_outline_destroy(outline);
        return path ? FAIL(status, "%s: %s", path, convoy_last_error()) : status;
    }
    *result = outline;
    return CONVOY_OK;
}

convoy_status convoy_outline_read(const char *path, convoy_outline **outline) {
    return read_outline(path, NULL, 0, outline);
}

convoy_status convoy_outline_read_memory(const void *bytes, size_t size, convoy_outline **outline) {
    return read_outline(NULL, size ? bytes : "", size, outline);
}

void convoy_outline_destroy(convoy_outline *outline) {
    if (outline) {
        convoy_heap_release(&outline->heap);
        convoy_release(outline);
    }
}

size_t convoy_outline_input_count(const convoy_outline *outline) {
    return outline->input_count;
}

size_t convoy_outline_output_count(const convoy_outline *outline) {
    return outline->output_count;
}

const convoy_declared_tensor *convoy_outline_input(const convoy_outline *outline, size_t index) {
    return index < outline->input_count ? &outline->inputs[index] : NULL;
}

const convoy_declared_tensor *convoy_outline_output(const convoy_outline *outline, size_t index) {
    return index < outline->output_count ? &outline->outputs[index] : NULL;
}
