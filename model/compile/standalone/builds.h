/* The ways in which the library builds its kernels' sources, as the linker is to see them. */
#ifndef CONVOY_MODEL_COMPILE_STANDALONE_BUILDS_H
#define CONVOY_MODEL_COMPILE_STANDALONE_BUILDS_H

#include "model/compile/extract/linker.h"

/* Adds them all. Their `needs` are isa_sets. */
void add_builds(struct linker *linker);

#endif
