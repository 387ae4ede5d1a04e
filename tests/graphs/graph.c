#include "tests/graphs/graph.h"

#include "core/random.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

void open_graph(struct random_graph *graph, uint64_t seed, double noise_level) {
    *graph = (struct random_graph){.choices = seed, .noise = ~seed, .noise_level = noise_level};
    graph->text = open_memstream(&graph->text_bytes, &graph->text_size);
    graph->outline = open_memstream(&graph->outline_bytes, &graph->outline_size);
    assert_true(graph->text && graph->outline);
}

void close_graph(struct random_graph *graph) {
    fclose(graph->text);
    fclose(graph->outline);
    free(graph->text_bytes);
    free(graph->outline_bytes);
    for (int i = 0; i < graph->tensor_count; i++) {
        free(graph->tensors[i].values);
    }
}

int between(struct random_graph *graph, int least, int most) {
    return least + (int)random_between(&graph->choices, 0, (size_t)(most - least));
}

bool chance(struct random_graph *graph, int percent) {
    return between(graph, 1, 100) <= percent;
}

int pick(struct random_graph *graph, struct axes options) {
    return options.at[between(graph, 0, options.count - 1)];
}

int product(struct axes shape) {
    int count = 1;
    for (int axis = 0; axis < shape.count; axis++) {
        count *= shape.at[axis];
    }
    return count;
}

bool same_axes(struct axes a, struct axes b) {
    return a.count == b.count && memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at) == 0;
}

struct axes position_of(struct axes shape, int element) {
    struct axes position = {.count = shape.count};
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        position.at[axis] = element % shape.at[axis];
        element /= shape.at[axis];
    }
    return position;
}

double *element(const struct tensor *tensor, struct axes position) {
    const int *at = position.at + (position.count - tensor->shape.count);
    int index = 0;
    for (int axis = 0; axis < tensor->shape.count; axis++) {
        const int size = tensor->shape.at[axis];
        index = index * size + (size == 1 ? 0 : at[axis]);
    }
    return &tensor->values[index];
}

static struct words join(const char *start, struct axes list, const char *separator,
                         const char *end) {
    struct words words;
    char *next = stpcpy(words.text, start);
    for (int i = 0; i < list.count; i++) {
        next += sprintf(next, "%s%d", i ? separator : "", list.at[i]);
    }
    stpcpy(next, end);
    return words;
}

struct words as_attribute(struct axes list) {
    return join("[", list, ",", "]");
}

struct words as_operand(struct axes list) {
    return join(join("i64/", AXES(list.count), "", ":").text, list, ",", "");
}

struct tensor *new_result(struct random_graph *graph, struct axes shape) {
    assert_in_range(graph->tensor_count, 0, MOST_VALUES - 1);
    struct tensor *tensor = &graph->tensors[graph->tensor_count];
    snprintf(tensor->name, sizeof tensor->name, "t%d", graph->tensor_count++);
    tensor->shape = shape;
    tensor->values = calloc((size_t)product(shape), sizeof(double));
    assert_non_null(tensor->values);
    return tensor;
}

/* The values are multiples of 1/1024, which both a float and a short text hold exactly. */
static struct tensor *declare(struct random_graph *graph, const char *keyword, struct axes shape,
                              double least, double most) {
    struct tensor *tensor = new_result(graph, shape);
    const struct words dims = join("", shape, "x", "");
    fprintf(graph->outline, "%s %s %s\n", keyword, tensor->name, dims.text);
    fprintf(graph->text, "%s %s %s:", keyword, tensor->name, dims.text);
    for (int i = 0; i < product(shape); i++) {
        const int steps = between(graph, (int)(1024 * least), (int)(1024 * most));
        tensor->values[i] = steps / 1024.0;
        if (graph->noise_level == 0) { /* only the undisturbed graph is ever loaded */
            fprintf(graph->text, "%s0x%xp-10,", steps < 0 ? "-" : "", (unsigned)abs(steps));
        }
    }
    fputc(';', graph->text);
    return tensor;
}

struct tensor *new_input(struct random_graph *graph, struct axes shape) {
    graph->input_count++;
    return declare(graph, "input", shape, -2, 2);
}

struct tensor *new_weight(struct random_graph *graph, struct axes shape, double least,
                          double most) {
    struct tensor *weight = declare(graph, "constant", shape, least, most);
    weight->is_weight = true;
    return weight;
}

struct tensor *find_peer(struct random_graph *graph, struct axes shape) {
    struct tensor *found = NULL;
    for (int i = 0, seen = 0; i < graph->tensor_count; i++) {
        if (same_axes(graph->tensors[i].shape, shape) && between(graph, 0, seen++) == 0) {
            found = &graph->tensors[i];
        }
    }
    if (found && chance(graph, 85)) {
        return found;
    }
    /* Nodes that read only constants are folded while loading. */
    return graph->input_count < MOST_INPUTS && chance(graph, 60)
               ? new_input(graph, shape)
               : declare(graph, "constant", shape, -2, 2);
}

const char *use(struct tensor *tensor) {
    tensor->was_read = true;
    return tensor->name;
}

static void disturb(struct random_graph *graph, struct tensor *tensor) {
    const int count = product(tensor->shape);
    double largest = 0;
    for (int i = 0; i < count; i++) {
        largest = fmax(largest, fabs(tensor->values[i]));
    }
    for (int i = 0; i < count; i++) {
        float noise;
        random_fill(&graph->noise, 1, &noise, 1);
        tensor->values[i] += noise * graph->noise_level * largest;
    }
}

struct tensor *add_node(struct random_graph *graph, struct tensor *result, const char *format,
                        ...) {
    char node[512];
    va_list values;
    va_start(values, format);
    vsnprintf(node, sizeof node, format, values);
    va_end(values);
    fprintf(graph->text, "%s -> %s;", node, result->name);
    fprintf(graph->outline, "%s -> %s (%s)\n", node, result->name,
            join("", result->shape, "x", "").text);
    graph->node_count++;
    if (graph->noise_level > 0) {
        disturb(graph, result);
    }
    return result;
}

void add_output(struct random_graph *graph, const struct tensor *tensor) {
    fprintf(graph->text, "output %s %s:;", tensor->name, join("", tensor->shape, "x", "").text);
    fprintf(graph->outline, "output %s\n", tensor->name);
}
