/* Writing the pieces of C that hold a model's own content. */
#ifndef CONVOY_MODEL_COMPILE_TEXT_H
#define CONVOY_MODEL_COMPILE_TEXT_H

#include <stddef.h>
#include <stdio.h>

/* Users' text as an ASCII string literal that is also safe inside a comment. */
void write_quoted(FILE *stream, const char *text);

void write_capitals(FILE *stream, const char *text);

/* "1x8x14x14", or "scalar". */
void write_dims(FILE *stream, size_t rank, const size_t *dims);

/* The length of an array of 32-bit words for `bytes`. C has no empty arrays. */
size_t word_count(size_t bytes);

/* That array's initialiser, with its braces. */
void write_words(FILE *stream, const void *data, size_t bytes);

#endif
