/* The ways in which a random graph can grow. To add an operator, write one function like these
 * and name it in the list below. */
#ifndef CONVOY_TESTS_GRAPHS_OPERATORS_H
#define CONVOY_TESTS_GRAPHS_OPERATORS_H

#include "tests/graphs/graph.h"

/* Adds nodes that read `x` and returns the last result, or returns `x` if its shape doesn't suit.
 */
typedef struct tensor *grow_fn(struct random_graph *graph, struct tensor *x);

/* X(function, how often it is chosen) */
// clang-format off
#define FOR_EACH_OPERATOR(X)     \
    X(add_activation, 6)         \
    X(add_swish, 1)              \
    X(add_function, 2)           \
    X(add_spelled_function, 1)   \
    X(add_choice, 2)             \
    X(add_typed, 3)              \
    X(add_binary, 6)             \
    X(add_per_channel, 2)        \
    X(add_batch_normalization, 1) \
    X(add_gemm, 2)               \
    X(add_matmul, 2)             \
    X(add_reduction, 2)          \
    X(add_softmax, 1)            \
    X(add_layer_normalization, 2) \
    X(add_group_normalization, 2) \
    X(add_lp_normalization, 1)   \
    X(add_response_normalization, 1) \
    X(add_attention, 2)          \
    X(add_token_block, 2)        \
    X(add_conv, 3)               \
    X(add_conv_block, 8)         \
    X(add_conv_transpose, 1)     \
    X(add_pool, 2)               \
    X(add_scaled_pointwise, 3)   \
    X(add_residual_block, 3)     \
    X(add_branch_block, 2)       \
    X(add_dense_block, 2)        \
    X(add_split_block, 3)        \
    X(add_concat, 6)             \
    X(add_split, 3)              \
    X(add_slice, 3)              \
    X(add_transpose, 4)          \
    X(add_reshape, 3)            \
    X(add_channel_shuffle, 1)    \
    X(add_gather, 1)             \
    X(add_tile, 1)               \
    X(add_other_reduction, 2)    \
    X(add_ranking, 1)            \
    X(add_running_sum, 1)        \
    X(add_element_lookup, 2)     \
    X(add_slice_lookup, 2)       \
    X(add_grid_sample, 1)        \
    X(add_branch_or_call, 2)     \
    X(add_expand, 1)             \
    X(add_pad, 2)                \
    X(add_upsampling, 1)
// clang-format on

#define DECLARE_OPERATOR(function, weight) grow_fn function;
FOR_EACH_OPERATOR(DECLARE_OPERATOR)

/* Parts for blocks.c. Each takes images of one size. */

/* A square filter that keeps the size of the image. Returns null if it would be too much work. */
struct tensor *same_size_conv(struct random_graph *graph, struct tensor *x, int side, int channels);
struct tensor *same_size_pool(struct random_graph *graph, struct tensor *x);
struct tensor *concat_node(struct random_graph *graph, struct tensor *const *parts, int count,
                           int axis);
void split_node(struct random_graph *graph, struct tensor *x, int axis, int cut,
                struct tensor *parts[2]);
struct tensor *sum_node(struct random_graph *graph, struct tensor *a, struct tensor *b);
/* Returns `x` if the product would be too large. */
struct tensor *matmul_node(struct random_graph *graph, struct tensor *x, int columns);
struct tensor *gate_node(struct random_graph *graph, struct tensor *x);

#endif
