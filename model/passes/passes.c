#include "model/passes/passes.h"

#include "core/error.h"

static const struct pass {
    convoy_status (*whole_graph)(struct graph *graph);
    convoy_status (*each_node)(struct graph *graph, struct node *node);
} passes[] = {
    {.whole_graph = convoy_prune}, /* so that what nothing uses cannot be refused */
    {.whole_graph = convoy_infer},
    {.whole_graph = convoy_prune}, /* folding leaves nodes that only a Shape read */
    {.whole_graph = convoy_find_port_scales},
    {.each_node = convoy_sink_tables},
    {.whole_graph = convoy_prune},
    {.each_node = convoy_sum_in_integers},
    {.whole_graph = convoy_prune}, /* so that the next two count only the readers that remain */
    {.each_node = convoy_raise_tables},
    {.each_node = convoy_absorb_in_integers},
    {.whole_graph = convoy_decode_constants},
    {.each_node = convoy_find_swish},
    {.each_node = convoy_find_gelu},
    {.each_node = convoy_find_layer_norm},
    {.each_node = convoy_find_group_norm},
    {.each_node = convoy_pick_first},
    {.each_node = convoy_pool_first},
    {.each_node = convoy_average_first},
    {.whole_graph = convoy_require_exact},
    {.each_node = convoy_find_attention},   /* after that has looked at its Softmax */
    {.whole_graph = convoy_merge_branches}, /* and at each filter */
    /* These come last, because a fused node does more than its operator says. */
    {.whole_graph = convoy_fuse},
    {.each_node = convoy_fuse_prologue},
    {.each_node = convoy_rows_first}, /* by now an activated image comes straight from its Conv */
};

static convoy_status run_pass(struct graph *graph, const struct pass *pass) {
    if (pass->whole_graph) {
        return pass->whole_graph(graph);
    }
    for (struct node *node = graph->first, *next; node; node = next) {
        next = node->next;
        TRY(pass->each_node(graph, node));
    }
    return CONVOY_OK;
}

convoy_status convoy_run_passes(struct graph *graph) {
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        TRY(run_pass(graph, &passes[i]));
    }
    return CONVOY_OK;
}
