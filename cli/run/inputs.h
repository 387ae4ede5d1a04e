/* Opening a model on the tensors and pictures that the user names with --input. */
#ifndef CONVOY_CLI_RUN_INPUTS_H
#define CONVOY_CLI_RUN_INPUTS_H

#include "cli/pictures/recipe.h"

#define INPUT_OPTION                                                                               \
    {                                                                                              \
        .name = "input", .value = "[NAME=]FILE", .repeat = OPTION_LIST,                            \
        .help = "a picture, or an .npy or ONNX .pb tensor, for each input"                         \
    }

/* Opens the model that the first operand names, with each INPUT_OPTION in its input's buffer.
 * Fails if an input is missing. Close the runner even then. */
convoy_status open_runner_on_inputs(const struct arguments *arguments,
                                    const struct picture_recipe *recipe,
                                    convoy_dispatcher *dispatcher, struct runner *runner);

#endif
