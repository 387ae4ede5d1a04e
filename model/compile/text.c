#include "model/compile/text.h"

#include "core/size.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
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

union number {
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    int64_t whole;
    float single;
    double real;
};

static union number read_number(const void *data, size_t bytes) {
    union number number = {.whole = 0};
    memcpy(&number, data, bytes);
    return number;
}

int64_t read_integer(const void *data, size_t bytes, bool is_signed) {
    const union number number = read_number(data, bytes);
    if (bytes == sizeof number.whole) {
        return number.whole;
    }
    const int64_t bits = bytes == 1 ? number.byte : bytes == 2 ? number.half : number.word;
    const int64_t sign = is_signed ? (int64_t)1 << (8 * bytes - 1) : 0;
    return (bits ^ sign) - sign;
}

const char *format_integer(char text[NUMBER_TEXT_BYTES], int64_t value, bool is_signed) {
    if (!is_signed) {
        snprintf(text, NUMBER_TEXT_BYTES, "%" PRIu64 "U", (uint64_t)value);
        return text;
    }
    snprintf(text, NUMBER_TEXT_BYTES, "%" PRId64, value);
    return value == INT64_MIN ? "INT64_MIN" : text; /* its digits alone fit no signed type */
}

const char *format_real(char text[NUMBER_TEXT_BYTES], const void *data, size_t bytes) {
    const union number number = read_number(data, bytes);
    const bool single = bytes == sizeof(float);
    const double value = single ? number.single : number.real;
    if (!isfinite(value)) {
        return isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY";
    }
    if (number.whole == 0) {
        return "0";
    }
    const int length = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", single ? 9 : 17, value);
    snprintf(text + length, NUMBER_TEXT_BYTES - (size_t)length, "%s%s",
             strpbrk(text, ".e") ? "" : ".0", single ? "F" : "");
    return text;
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
