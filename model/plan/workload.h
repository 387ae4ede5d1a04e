/* Telling the tuner about a whole graph, before its convolutions are created one by one. */
#ifndef CONVOY_MODEL_PLAN_WORKLOAD_H
#define CONVOY_MODEL_PLAN_WORKLOAD_H

#include "dispatch/tuning/workload.h"
#include "model/graph/graph.h"

void convoy_add_graph_to_workload(const struct graph *graph, struct workload *workload);

#endif
