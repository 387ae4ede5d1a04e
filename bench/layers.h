/* The layers of shapes.tsv, built into the program. */
#ifndef CONVOY_BENCH_LAYERS_H
#define CONVOY_BENCH_LAYERS_H

#include "study/layers/layers.h"

/* Appends them. */
convoy_status read_usual_layers(struct layer_list *list);

#endif
