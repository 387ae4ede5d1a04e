/* Writing the pieces of C that hold a model's own content. */
#ifndef CONVOY_MODEL_COMPILE_TEXT_H
#define CONVOY_MODEL_COMPILE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Users' text as an ASCII string literal that is also safe inside a comment. */
void write_quoted(FILE *stream, const char *text);

void write_capitals(FILE *stream, const char *text);

/* "1x8x14x14", or "scalar". */
void write_dims(FILE *stream, size_t rank, const size_t *dims);

enum {
    NUMBER_TEXT_BYTES = 40
};

/* Of 1, 2, 4 or 8 bytes. */
int64_t read_integer(const void *data, size_t bytes, bool is_signed);

/* These two return a constant that has exactly the value. `data` is a float or a double. */
const char *format_integer(char text[NUMBER_TEXT_BYTES], int64_t value, bool is_signed);
const char *format_real(char text[NUMBER_TEXT_BYTES], const void *data, size_t bytes);

/* The length of an array of 32-bit words for `bytes`. C has no empty arrays. */
size_t word_count(size_t bytes);

/* That array's initialiser, with its braces. */
void write_words(FILE *stream, const void *data, size_t bytes);

#endif
