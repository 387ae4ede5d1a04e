/* Matches the caller's tensors with the model's inputs, and fixes symbolic dimensions. */
#include "core/error.h"
#include "model/graph/graph.h"

#include <inttypes.h>
#include <stdio.h>

struct text {
    char text[256];
    size_t length;
};

/* Cuts off what doesn't fit. */
static void append(struct text *text, const char *separator, const char *item) {
    snprintf(text->text + text->length, sizeof text->text - text->length, "%s%s",
             text->length ? separator : "", item);
    text->length = strlen(text->text);
}

static struct text input_names(const struct graph *graph) {
    struct text names = {0};
    for (size_t i = 0; i < graph->input_count; i++) {
        append(&names, ", ", graph->inputs[i].value->name);
    }
    return names;
}

/* Some exporters write -1 for a dimension that is free. */
static bool is_fixed(const ConvoyOnnx__Dimension *dim) {
    return dim->has_dim_value && dim->dim_value >= 0;
}

static struct text declared_text(const ConvoyOnnx__Shape *shape) {
    struct text text = {.text = "scalar"};
    for (size_t axis = 0; axis < shape->n_dim; axis++) {
        const ConvoyOnnx__Dimension *dim = shape->dim[axis];
        char item[48];
        if (is_fixed(dim)) {
            snprintf(item, sizeof item, "%" PRId64, dim->dim_value);
        } else {
            snprintf(item, sizeof item, "<%.40s>", *text_of(dim->dim_param) ? dim->dim_param : "?");
        }
        append(&text, "x", item);
    }
    return text;
}

static convoy_status match_by_name(struct graph *graph, const convoy_tensor *given) {
    for (size_t i = 0; i < graph->input_count; i++) {
        struct input *input = &graph->inputs[i];
        if (strcmp(input->value->name, given->name) == 0) {
            if (input->given) {
                return FAIL(CONVOY_INVALID, "the input \"%s\" is given twice", given->name);
            }
            input->given = given;
            return CONVOY_OK;
        }
    }
    return FAIL(CONVOY_INVALID, "the model has no input \"%s\"; its inputs are: %s", given->name,
                input_names(graph).text);
}

static convoy_status match(struct graph *graph, const convoy_tensor *given, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (*text_of(given[i].name)) {
            TRY(match_by_name(graph, &given[i]));
        }
    }
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        if (*text_of(given[i].name)) {
            continue;
        }
        while (next < graph->input_count && graph->inputs[next].given) {
            next++;
        }
        if (next == graph->input_count) {
            return FAIL(CONVOY_INVALID, "%zu inputs are given, but the model has %zu: %s", count,
                        graph->input_count, input_names(graph).text);
        }
        graph->inputs[next].given = &given[i];
    }
    return CONVOY_OK;
}

static convoy_status take_given_shape(const struct input *input) {
    const convoy_tensor *given = input->given;
    struct shape *shape = &input->value->shape;
    if (given->data && given->type != outside_type(input->value)) {
        return FAIL(CONVOY_INVALID, "the model takes %s, not %s (given tensor %zu)",
                    convoy_type_name(outside_type(input->value)), convoy_type_name(given->type),
                    input->given_index + 1);
    }
    if (given->rank && !given->dims) {
        return FAIL(CONVOY_INVALID, "its dims are null");
    }
    TRY(convoy_check_rank(given->rank));
    const ConvoyOnnx__Shape *declared = input->declared->shape;
    bool fits = !declared || declared->n_dim == given->rank;
    shape->rank = given->rank;
    for (size_t axis = 0; axis < given->rank; axis++) {
        shape->dims[axis] = given->dims[axis];
        if (fits && declared && is_fixed(declared->dim[axis])) {
            fits = given->dims[axis] == (size_t)declared->dim[axis]->dim_value;
        }
    }
    if (!fits) {
        return FAIL(CONVOY_INVALID, "the model takes the shape %s, not %s",
                    declared_text(declared).text, convoy_shape_text(shape).text);
    }
    return CONVOY_OK;
}

/* Looks for the symbol among the inputs that were given. */
static bool find_symbol(const struct input *const *given, const char *symbol, size_t *size) {
    for (; *symbol && *given; given++) {
        const ConvoyOnnx__Shape *declared = (*given)->declared->shape;
        for (size_t axis = 0; declared && axis < declared->n_dim; axis++) {
            if (strcmp(text_of(declared->dim[axis]->dim_param), symbol) == 0) {
                *size = (*given)->value->shape.dims[axis];
                return true;
            }
        }
    }
    return false;
}

static convoy_status take_declared_shape(const struct input *input,
                                         const struct input *const *given) {
    const ConvoyOnnx__Shape *declared = input->declared->shape;
    const bool used = input->value->readers > 0; /* otherwise any shape will do */
    if (!declared) {
        return used ? FAIL(CONVOY_INVALID, "the model leaves its shape open, so it must be given")
                    : CONVOY_OK;
    }
    TRY(convoy_check_rank(declared->n_dim));
    struct shape *shape = &input->value->shape;
    shape->rank = declared->n_dim;
    for (size_t axis = 0; axis < shape->rank; axis++) {
        const ConvoyOnnx__Dimension *dim = declared->dim[axis];
        shape->dims[axis] = is_fixed(dim) ? (size_t)dim->dim_value : 1;
        if (!is_fixed(dim) && !find_symbol(given, text_of(dim->dim_param), &shape->dims[axis]) &&
            axis > 0 && used) {
            return FAIL(CONVOY_INVALID, "its shape %s has symbolic dimensions, so it must be given",
                        declared_text(declared).text);
        }
    }
    return CONVOY_OK;
}

/* Floats and 8-bit integers are fixed only where they are themselves a weight or a setting: fixing
 * a picture because something is computed from it would surprise. */
static bool is_needed_now(const struct value *value) {
    return value->demand == DEMAND_DIRECT ||
           (value->demand == DEMAND_INDIRECT &&
            (is_index_type(value->type) || value->type == CONVOY_BOOL));
}

static bool is_open(const struct input *input) {
    const ConvoyOnnx__Shape *declared = input->declared->shape;
    bool open = !declared || is_needed_now(input->value);
    for (size_t axis = 0; !open && axis < declared->n_dim; axis++) {
        open = !is_fixed(declared->dim[axis]);
    }
    return open;
}

static convoy_status bind(struct heap *heap, const struct input *input,
                          const struct input *const *given) {
    struct value *value = input->value;
    set_type(value, input->declared->elem_type);
    TRY(input->given ? take_given_shape(input) : take_declared_shape(input, given));
    TRY(convoy_check_size(&value->shape, value->type));
    value->known = true;
    if (shape_count(&value->shape) == 0) {
        value->data = NO_ELEMENTS;
    } else if (is_needed_now(value)) {
        if (!input->given || !input->given->data) {
            return FAIL(CONVOY_INVALID, "it decides a shape or is a weight, so its values must be "
                                        "given when the model is loaded");
        }
        value->data = input->given->data;
        return value->half ? convoy_widen_halves(heap, value->data, value) : CONVOY_OK;
    } else if (input->given && outside_type(value) == CONVOY_FLOAT32) {
        value->given_floats = input->given->data;
    }
    return CONVOY_OK;
}

static bool has_tensor_type(const struct input *input) {
    return input->declared && is_tensor_type(input->declared->elem_type);
}

static bool is_given(const struct graph *graph, const struct input *input) {
    const convoy_model_options *options = graph->options;
    bool given = options->input_count == graph->input_count;
    for (size_t i = 0; i < options->input_count; i++) {
        given |= strcmp(text_of(options->inputs[i].name), input->value->name) == 0;
    }
    return given;
}

/* A model does without an input that nothing reads, unless the first release would have kept it or
 * the caller gives it. Programs written for that release pass no buffer for the others. */
static bool is_kept(const struct graph *graph, const struct input *input) {
    if (input->value->readers || !has_tensor_type(input)) {
        return input->value->readers > 0;
    }
    const convoy_type type = (convoy_type)input->declared->elem_type;
    return type == CONVOY_FLOAT32 || is_index_type(type) || is_given(graph, input);
}

void convoy_drop_unused_inputs(struct graph *graph) {
    size_t kept = 0;
    for (size_t i = 0; i < graph->input_count; i++) {
        if (is_kept(graph, &graph->inputs[i])) {
            graph->inputs[kept++] = graph->inputs[i];
        }
    }
    graph->input_count = kept;
}

/* An input of a type that convoy lacks stays unknown; it is reported with the refused nodes. */
static convoy_status bind_each(struct graph *graph, bool with_given, const struct input **given) {
    size_t bound = 0;
    for (size_t i = 0; i < graph->input_count; i++) {
        const struct input *input = &graph->inputs[i];
        if (!has_tensor_type(input) || (input->given != NULL) != with_given) {
            continue;
        }
        graph->reshapable |= is_open(input);
        const convoy_status status = bind(&graph->heap, input, given);
        if (status != CONVOY_OK) {
            return FAIL(status, "input \"%s\": %s", input->value->name, convoy_last_error());
        }
        if (with_given) {
            given[bound++] = input;
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_graph_bind_inputs(struct graph *graph) {
    const convoy_tensor *given = graph->options->inputs;
    const size_t given_count = graph->options->input_count;
    if (given_count && !given) {
        return FAIL(CONVOY_INVALID, "input_count is %zu, but inputs is null", given_count);
    }
    if (!graph->reshapable) { /* a reshape has the first model's inputs */
        convoy_drop_unused_inputs(graph);
    }
    TRY(match(graph, given, given_count));
    for (struct input *input = graph->inputs; input < graph->inputs + graph->input_count; input++) {
        input->given_index = input->given ? (size_t)(input->given - given) : 0;
    }
    const struct input **bound = convoy_heap_allocate(&graph->heap, given_count + 1, sizeof *bound);
    if (!bound) {
        return CONVOY_OUT_OF_MEMORY;
    }
    TRY(bind_each(graph, true, bound));
    return bind_each(graph, false, bound);
}
