#include "model/compile/text.h"

#include "core/size.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

/* Whether the two would open or close a comment, or start a trigraph. */
static bool is_special_pair(int first, int second) {
    return (first == '/' && second == '*') || (first == '*' && second == '/') ||
           (first == '?' && second == '?');
}

void write_quoted(FILE *stream, const char *text) {
    fputc('"', stream);
    for (size_t i = 0; text[i]; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (byte < ' ' || byte > '~' || (i > 0 && is_special_pair(text[i - 1], byte))) {
            fprintf(stream, "\\%03o", byte);
        } else {
            fprintf(stream, "%s%c", byte == '"' || byte == '\\' ? "\\" : "", byte);
        }
    }
    fputc('"', stream);
}

void write_capitals(FILE *stream, const char *text) {
    for (; *text; text++) {
        fputc(toupper((unsigned char)*text), stream);
    }
}

void write_dims(FILE *stream, size_t rank, const size_t *dims) {
    if (rank == 0) {
        fputs("scalar", stream);
    }
    for (size_t axis = 0; axis < rank; axis++) {
        fprintf(stream, "%s%zu", axis ? "x" : "", dims[axis]);
    }
}

size_t word_count(size_t bytes) {
    return size_max(divide_up(bytes, sizeof(uint32_t)), 1);
}

void write_words(FILE *stream, const void *data, size_t bytes) {
    const size_t words_per_line = 8;
    fputc('{', stream);
    for (size_t i = 0; i < word_count(bytes); i++) {
        uint32_t word = 0;
        const size_t start = i * sizeof word;
        if (start < bytes) {
            memcpy(&word, (const char *)data + start, size_min(sizeof word, bytes - start));
        }
        fprintf(stream, "%s0x%08" PRIx32 ",", i % words_per_line ? " " : "\n    ", word);
    }
    fputs("\n}", stream);
}
