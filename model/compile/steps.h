/* What the linked and the standalone source both say about a model's steps. */
#ifndef CONVOY_MODEL_COMPILE_STEPS_H
#define CONVOY_MODEL_COMPILE_STEPS_H

#include "dispatch/stages.h"
#include "model/compile/program.h"

/* A convolution with passes around its kernel has a plan that points to the kernel's own job. No
 * other plan holds a pointer. Null for any other step. */
const struct conv_stages *stages_of(const struct step *step);

const struct job *kernel_job(const struct step *step);

/* The passes of a step that has stages are convoy_NAME_SET, for this name and the model's set. */
const char *passes_name(const struct step *step);

/* The address, as an expression. */
void write_place(FILE *stream, const struct program *program, struct place place);

/* With commas between them, and without the null ones at the end. */
void write_input_places(FILE *stream, const struct program *program, const struct step *step);

/* As a comment. */
void describe_layer(FILE *stream, const struct step *step, size_t number);

#endif
