/* Loading and running a model in a test. Any failure fails the test. */
#ifndef CONVOY_TESTS_MODEL_TRIAL_H
#define CONVOY_TESTS_MODEL_TRIAL_H

#include "core/size.h"
#include "tests/model/text_model.h"
#include "tests/support/test.h"

/* convoy_dispatcher_create, which here also takes the isa "scalar". So do the functions below. */
convoy_status create_dispatcher(const convoy_dispatcher_options *settings,
                                convoy_dispatcher **dispatcher);

/* Gives the model its inputs with their data. A null `isa` means the best one. */
convoy_status load_text_model(const struct text_model *text, const char *isa, convoy_model **model);

/* The same with any settings, but never a tuning file. */
convoy_status load_text_model_with(const struct text_model *text,
                                   convoy_dispatcher_options settings, convoy_model **model);

/* Runs once, with scratch and outputs that start as NaN. Free the result with release_outputs. */
struct tensors run_model(const convoy_model *model, const struct tensors *inputs);
void release_outputs(struct tensors *outputs);

/* Equal in type and shape, and in value to within a few units in the last place of the largest.
 * `context` goes in the message. */
void assert_tensor(const convoy_tensor *got, const convoy_tensor *expected, const char *context);

/* Under every instruction set of this CPU and the scalar one, the outputs that have values in the
 * text get them. A model with convolutions is held to their kernels' error bound, and any other to
 * a few units in the last place for each step. It must also give the same bits when its steps'
 * tasks are done one by one, in reverse. */
void check_text_model(const struct text_model *text, const char *context);

/* The same, but without convolutions, each value of the first output may be off by a few units in
 * the last place of its own `scales[i]`: itself, or for a sum the total size of its terms. */
void check_text_model_closely(const struct text_model *text, const float *scales,
                              const char *context);

/* The same, with no error at all. */
void check_text_model_exactly(const struct text_model *text, const char *context);

void check_text(const char *text);

/* The layers' operators, separated by spaces, until the next call. */
const char *layers_of(const convoy_model *model);

#endif
