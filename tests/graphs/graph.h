/* Builds a random model in the notation of text_model.h, and computes each value in double
 * precision as its node is added. The evaluation shares no code with the library. */
#ifndef CONVOY_TESTS_GRAPHS_GRAPH_H
#define CONVOY_TESTS_GRAPHS_GRAPH_H

#include "core/size.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    MOST_AXES = 5,
    MOST_ELEMENTS = 40000, /* in a value that an operator enlarges */
    MOST_VALUES = 256,
    MOST_INPUTS = 8
};

/* A shape, a position in one, or any other short list of integers. */
struct axes {
    int count;
    int at[2 * MOST_AXES];
};

#define AXES(...) ((struct axes){(int)COUNT_OF(((int[]){__VA_ARGS__})), {__VA_ARGS__}})

struct tensor {
    char name[16];
    struct axes shape;
    double *values;
    bool is_weight, was_read;
};

struct random_graph {
    uint64_t choices, noise; /* two random states, so that noise never changes a choice */
    double noise_level;
    struct tensor tensors[MOST_VALUES];
    int tensor_count, node_count, input_count;
    FILE *text, *outline; /* the model, and the same without its data for people to read */
    char *text_bytes, *outline_bytes;
    size_t text_size, outline_size;
};

/* Each result is disturbed by up to `noise_level` times its largest magnitude. */
void open_graph(struct random_graph *graph, uint64_t seed, double noise_level);
void close_graph(struct random_graph *graph);

/* ---- Choices. None may depend on a tensor's values. ---- */

int between(struct random_graph *graph, int least, int most);
bool chance(struct random_graph *graph, int percent);
int pick(struct random_graph *graph, struct axes options);
#define ONE_OF(graph, ...) pick(graph, AXES(__VA_ARGS__))

/* ---- Shapes and elements ---- */

int product(struct axes shape);
bool same_axes(struct axes a, struct axes b);
struct axes position_of(struct axes shape, int element);

/* Broadcasts as ONNX does: the position may have more axes, and an axis of size 1 ignores it. */
double *element(const struct tensor *tensor, struct axes position);

struct words {
    char text[128];
};

struct words as_attribute(struct axes list); /* [1,2] */
struct words as_operand(struct axes list);   /* i64/2:1,2 */

/* ---- Tensors and nodes ---- */

struct tensor *new_input(struct random_graph *graph, struct axes shape);

/* A constant, uniform from `least` to `most`. */
struct tensor *new_weight(struct random_graph *graph, struct axes shape, double least, double most);

/* Often an earlier value of that shape, which makes branches meet. Otherwise a new one. */
struct tensor *find_peer(struct random_graph *graph, struct axes shape);

/* All zeros, for the caller to fill in before add_node. */
struct tensor *new_result(struct random_graph *graph, struct axes shape);

/* Marks the tensor as read, and returns its name. */
const char *use(struct tensor *tensor);

/* `format` gives the operator, its operands and its attributes. Returns `result`. */
__attribute__((format(printf, 3, 4))) struct tensor *
add_node(struct random_graph *graph, struct tensor *result, const char *format, ...);

void add_output(struct random_graph *graph, const struct tensor *tensor);

#endif
