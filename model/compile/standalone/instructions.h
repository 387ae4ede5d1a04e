/* Lets standalone code use an instruction set without compiler flags, and ask whether the CPU has
 * it. Each function takes all the sets and features that the code needs. */
#ifndef CONVOY_MODEL_COMPILE_STANDALONE_INSTRUCTIONS_H
#define CONVOY_MODEL_COMPILE_STANDALONE_INSTRUCTIONS_H

#include "dispatch/cpu.h"

#include <stdio.h>

/* The bit of a FEATURE of convoy_simd_sources. Zero if there is none of that name. */
isa_set feature_named(const char *name);

/* Stops a compiler that cannot build the code, as for another kind of CPU. */
void check_compiler(FILE *stream, isa_set needs);

/* The functions between these two may use the instructions. The second also defines
 * CONVOY_CPU_WILL_DO. */
void begin_instructions(FILE *stream, isa_set needs);
void end_instructions(FILE *stream, isa_set needs);

/* An #error under a condition. */
void refuse_if(FILE *stream, const char *condition, const char *reason);

#endif
