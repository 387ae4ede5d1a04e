/* A model's output, read as a classifier's scores. */
#ifndef CONVOY_FRAME_SCORES_H
#define CONVOY_FRAME_SCORES_H

#include "frame/runner.h"

/* Whether the output holds floats, or integers with a scale. */
bool holds_real_numbers(const convoy_model *model, size_t output);

/* What one element of such an output stands for. */
double score_at(const struct runner *runner, size_t output, size_t index);

/* Whether `count` scores from `first` on come from a softmax, which a second one would flatten. */
bool are_probabilities(const struct runner *runner, size_t output, size_t first, size_t count);

#endif
