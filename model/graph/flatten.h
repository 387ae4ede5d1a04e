/* Turns a file's nested graphs into one list of nodes.
 *
 * A call gives way to its function's body. An If becomes three things:
 *
 *     the If itself, which reads the condition and gives a decision
 *     the nodes of both branches, of which inference keeps those that the decision takes
 *     for each output, a node that reads the decision and both branches' results */
#ifndef CONVOY_MODEL_GRAPH_FLATTEN_H
#define CONVOY_MODEL_GRAPH_FLATTEN_H

#include "model/graph/graph.h"

/* Where names have their meaning: the main graph, one call of a function, or a branch. A branch
 * also sees the names around it, and a function only those that it is passed. */
struct scope {
    const struct scope *outer;
    bool is_branch;
    int64_t opset;
    const char *path; /* goes before its nodes' names */
    /* The innermost call that it lies in, or null. */
    const ConvoyOnnx__Node *call;
    const ConvoyOnnx__Function *function;
    /* The innermost If that it lies in, or null. */
    const struct node *decider;
    bool taken_if;
    struct scope *next_call;
};

/* A node that has its message, name and opset, but no values yet. */
struct flat_node {
    struct node node;
    const struct scope *scope;
    const struct scope *branches[2]; /* for an If's output: where its results are, then and else */
    struct flat_node *next;
};

struct flat_graph {
    struct scope main, *calls;
    struct flat_node *first, *last;
    size_t node_count, output_count;
    size_t parameter_count; /* the inputs and outputs of the called functions */
};

convoy_status convoy_flatten(struct graph *graph, const ConvoyOnnx__Model *model,
                             struct flat_graph *flat);

#endif
