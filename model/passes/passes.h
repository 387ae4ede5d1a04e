/* What happens to a graph between reading and planning. passes.c lists the passes in order. */
#ifndef CONVOY_MODEL_PASSES_PASSES_H
#define CONVOY_MODEL_PASSES_PASSES_H

#include "model/graph/graph.h"

convoy_status convoy_run_passes(struct graph *graph);

/* Passes over the whole graph. Each has a file of its own, which says what it does. */
convoy_status convoy_prune(struct graph *graph);
convoy_status convoy_infer(struct graph *graph);
convoy_status convoy_find_port_scales(struct graph *graph);
convoy_status convoy_decode_constants(struct graph *graph);
convoy_status convoy_require_exact(struct graph *graph);
convoy_status convoy_merge_branches(struct graph *graph);
convoy_status convoy_fuse(struct graph *graph);

/* Passes that are shown each node in turn. They may replace that node, and add or remove earlier
 * ones. */
convoy_status convoy_find_swish(struct graph *graph, struct node *node);
convoy_status convoy_find_gelu(struct graph *graph, struct node *node);
convoy_status convoy_find_layer_norm(struct graph *graph, struct node *node);
convoy_status convoy_find_group_norm(struct graph *graph, struct node *node);
convoy_status convoy_find_attention(struct graph *graph, struct node *node);
convoy_status convoy_pick_first(struct graph *graph, struct node *node);
convoy_status convoy_pool_first(struct graph *graph, struct node *node);
convoy_status convoy_average_first(struct graph *graph, struct node *node);
convoy_status convoy_fuse_prologue(struct graph *graph, struct node *node);
convoy_status convoy_rows_first(struct graph *graph, struct node *node);

/* The same, for quantised models: see int8/int8.h. */
convoy_status convoy_sink_tables(struct graph *graph, struct node *node);
convoy_status convoy_sum_in_integers(struct graph *graph, struct node *node);
convoy_status convoy_raise_tables(struct graph *graph, struct node *node);
convoy_status convoy_absorb_in_integers(struct graph *graph, struct node *node);

/* Inference for one node, whose operator is known. A node that folds leaves the schedule. */
convoy_status convoy_infer_node(struct graph *graph, struct node *node);

#endif
