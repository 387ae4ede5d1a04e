/* Many models as one, so that a single run of a C compiler tests them all. */
#ifndef CONVOY_TESTS_COMPILE_JOINED_H
#define CONVOY_TESTS_COMPILE_JOINED_H

#include "dispatch/target.h"

/* Loads the model for `target`, and appends its steps and outputs. Its inputs become constants.
 * With a `kernel`, it is left out unless a layer runs on that one. Returns whether it was added. */
bool join_model(const struct target *target, const char *kernel, const char *title,
                const void *file, size_t file_bytes, const convoy_tensor *inputs,
                size_t input_count);

/* The same for a folder in ONNX's test layout, with one input. */
void join_folder(const struct target *target, const char *folder);

/* Writes all.h, all.c and all_main.c, as standalone code. */
void write_joined(void);

/* `printed` is that program's output, which must be the runner's within the bound of `verify`. */
void expect_joined_outputs(const char *printed);

#endif
