/* Colour and bars: handsome on a terminal, and plain ASCII in a pipe. */
#ifndef CONVOY_FRAME_STYLE_H
#define CONVOY_FRAME_STYLE_H

#include <stdbool.h>
#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_BAD
};

/* True on a terminal, unless NO_COLOR is set. */
bool uses_colour(FILE *stream);

/* Lasts until the next call. Does nothing without colour. */
void set_style(FILE *stream, enum style style);

/* A space and then `share` of `cells` characters, or nothing if that rounds to none. */
void print_bar(FILE *stream, double share, int cells);

#endif
