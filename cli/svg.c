#include "cli/svg.h"

#include "frame/text.h"

#include <string.h>

void begin_svg(FILE *svg, int width, int height) {
    fprintf(svg,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            width, height, width, height);
}

static bool is_allowed_in_xml(const char *character, size_t length) {
    return length > 0 && (unsigned char)character[0] >= ' ' &&
           strncmp(character, "\xef\xbf\xbe", 3) != 0 && strncmp(character, "\xef\xbf\xbf", 3) != 0;
}

void write_escaped(FILE *svg, const char *text, size_t most_characters) {
    for (size_t written = 0; *text; written++) {
        if (written == most_characters) {
            fputs("&#8230;", svg);
            return;
        }
        const size_t length = utf8_length(text);
        if (!is_allowed_in_xml(text, length)) {
            fputs("&#65533;", svg);
        } else if (strchr("<>&\"'", *text)) {
            fprintf(svg, "&#%d;", *text);
        } else {
            fwrite(text, 1, length, svg);
        }
        text += length ? length : 1;
    }
}

void draw_text(FILE *svg, double x, double y, const char *attributes, const char *text,
               size_t most_characters) {
    fprintf(svg, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    write_escaped(svg, text, most_characters);
    fputs("</text>\n", svg);
}

void draw_line(FILE *svg, double x1, double y1, double x2, double y2, const char *colour,
               double width) {
    fprintf(svg, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%g'/>\n", x1, y1, x2, y2,
            colour, width);
}

void draw_dot(FILE *svg, double x, double y, double radius, const char *colour,
              const char *tooltip) {
    fprintf(svg, "<circle cx='%.1f' cy='%.1f' r='%g' fill='%s'><title>", x, y, radius, colour);
    write_escaped(svg, tooltip, SIZE_MAX);
    fputs("</title></circle>\n", svg);
}
