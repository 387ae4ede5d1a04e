#ifndef CONVOY_TESTS_MODEL_SAVE_H
#define CONVOY_TESTS_MODEL_SAVE_H

#include <stdbool.h>

/* Writes a model in the notation of text_model.h to a file. Prints why if it cannot. */
bool save_text_model(const char *path, const char *text);

#endif
