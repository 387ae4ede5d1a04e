/* Lets standalone code use an instruction set without compiler flags, and ask whether the CPU has
 * it. Each function takes all the sets and features that the code needs. */
#ifndef CONVOY_MODEL_COMPILE_STANDALONE_INSTRUCTIONS_H
#define CONVOY_MODEL_COMPILE_STANDALONE_INSTRUCTIONS_H

#include "dispatch/cpu.h"

#include <stdio.h>

/* The bit of a FEATURE of convoy_simd_sources. Zero if there is none of that name. */
isa_set feature_named(const char *name);

/* Stops a compiler that builds for another kind of CPU. */
void write_architecture_check(FILE *stream, isa_set needs);

/* The functions between these two may use the instructions. The second also defines
 * convoy_cpu_will_do(). */
void begin_instructions(FILE *stream, isa_set needs);
void end_instructions(FILE *stream, isa_set needs);

#endif
