/* A standalone model's constants, as arrays of their own types. */
#ifndef CONVOY_MODEL_COMPILE_STANDALONE_WEIGHTS_H
#define CONVOY_MODEL_COMPILE_STANDALONE_WEIGHTS_H

#include "model/compile/program.h"

void write_weights(FILE *stream, const struct model_plan *plan, size_t alignment);

#endif
