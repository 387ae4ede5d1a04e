/* Users' text, such as node names and paths, on its way to a terminal. */
#ifndef CONVOY_FRAME_TEXT_H
#define CONVOY_FRAME_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* The bytes in the UTF-8 character that `text` starts with, or 0 if it is malformed. */
size_t utf8_length(const char *text);

/* True if `stream` understands cursor movement. */
bool is_terminal(FILE *stream);

/* Like printf, but control characters other than newline and tab, and bytes that are not UTF-8,
 * become '?', so that a name in a file cannot drive the terminal. */
__attribute__((format(printf, 1, 2))) void print_text(const char *format, ...);
__attribute__((format(printf, 2, 0))) void vprint_text(FILE *stream, const char *format,
                                                       va_list values);

#endif
