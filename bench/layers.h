/* The layers of shapes.tsv and shapes-int8.tsv, built into the program. */
#ifndef CONVOY_BENCH_LAYERS_H
#define CONVOY_BENCH_LAYERS_H

#include "study/layers/layers.h"

/* Each appends one file's. */
convoy_status read_usual_layers(struct layer_list *list);
convoy_status read_int8_layers(struct layer_list *list);

#endif
