/* Quantised graphs in tests. Their scales are powers of two, so float arithmetic on their values is
 * exact, and a graph gives the same bits whether it runs in floats or in integers.
 *
 * s4 to s128 are the scales 1/4 to 1/128. If they are inputs, no pass can know them. */
#ifndef CONVOY_TESTS_MODEL_QUANTIZED_GRAPH_H
#define CONVOY_TESTS_MODEL_QUANTIZED_GRAPH_H

#include "tests/model/trial.h"

/* Seeded. `graph` has its own inputs, and the output y. */
struct text_model quantized_model(const char *graph, bool known_scales);

/* On every instruction set, the 8-bit steps give what the graph gives in floats. */
void check_against_floats(const char *graph);

#endif
