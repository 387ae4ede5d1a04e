/* What a model with open dimensions keeps, so that it can be planned again for other shapes.
 *
 * A blueprint is the graph as the file has it, less the nodes that fold whatever the shapes are. In
 * place of each layer's weights it holds the convolution that packed them. It does not change once
 * the first model has loaded, and all the models that are planned from it own it together. */
#ifndef CONVOY_MODEL_BLUEPRINT_H
#define CONVOY_MODEL_BLUEPRINT_H

#include "model/graph/graph.h"

struct blueprint;

/* Comes between a graph's passes and its planning, which fills in the convolutions. Release
 * `*blueprint` even after a failure. */
convoy_status convoy_blueprint_create(struct graph *graph, struct blueprint **blueprint);

/* Fills an empty graph as convoy_graph_build does. It refers to the blueprint, and so may its plan.
 */
convoy_status convoy_blueprint_build(const struct blueprint *blueprint, struct graph *graph);

/* The settings that the first model was loaded with, but with no log and no tuning. Never pass the
 * result to convoy_dispatcher_destroy. */
convoy_dispatcher convoy_blueprint_dispatcher(const struct blueprint *blueprint);

/* Both are thread-safe. Releasing accepts null. */
struct blueprint *convoy_blueprint_retain(struct blueprint *blueprint);
void convoy_blueprint_release(struct blueprint *blueprint);

#endif
