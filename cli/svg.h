/* The parts that the command's charts share. */
#ifndef CONVOY_CLI_SVG_H
#define CONVOY_CLI_SVG_H

#include <stdint.h>
#include <stdio.h>

/* Opens the document, on white. End it with "</svg>". */
void begin_svg(FILE *svg, int width, int height);

/* Users' text stays text. Past `most_characters` it ends with an ellipsis. */
void write_escaped(FILE *svg, const char *text, size_t most_characters);

/* `attributes` is ours, such as "text-anchor='end'", and `text` may be a user's. */
void draw_text(FILE *svg, double x, double y, const char *attributes, const char *text,
               size_t most_characters);

void draw_line(FILE *svg, double x1, double y1, double x2, double y2, const char *colour,
               double width);

/* `tooltip` may be a user's text. */
void draw_dot(FILE *svg, double x, double y, double radius, const char *colour,
              const char *tooltip);

#endif
