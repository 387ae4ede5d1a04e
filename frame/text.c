#include "frame/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t utf8_length(const char *text) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) {
        return 1;
    }
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) {
        return 0;
    }
    const size_t length = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least_code[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

bool is_terminal(FILE *stream) {
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

static bool is_control(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return (bytes[0] < ' ' && bytes[0] != '\n' && bytes[0] != '\t') || bytes[0] == 0x7F ||
           (bytes[0] == 0xC2 && bytes[1] < 0xA0);
}

static void mask_unprintable(char *text) {
    while (*text) {
        const size_t length = utf8_length(text);
        if (length == 0 || is_control(text)) {
            *text++ = '?';
        } else {
            text += length;
        }
    }
}

void vprint_text(FILE *stream, const char *format, va_list values) {
    /* Short text needs no heap, so running out of memory can still be reported. */
    char start[512];
    char *whole = NULL;
    va_list again;
    va_copy(again, values);
    const int length = vsnprintf(start, sizeof start, format, values);
    if (length >= (int)sizeof start && vasprintf(&whole, format, again) < 0) {
        whole = NULL;
    }
    va_end(again);
    char *text = whole ? whole : start;
    mask_unprintable(text);
    fputs(text, stream);
    free(whole);
}

void print_text(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vprint_text(stdout, format, values);
    va_end(values);
}
