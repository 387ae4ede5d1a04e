#include "frame/style.h"

#include "frame/text.h"

#include <math.h>
#include <stdlib.h>

bool uses_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(stream) && !(refusal && *refusal);
}

void set_style(FILE *stream, enum style style) {
    static const char *const codes[] = {[STYLE_PLAIN] = "0",
                                        [STYLE_BOLD] = "0;1",
                                        [STYLE_FAINT] = "0;2",
                                        [STYLE_GOOD] = "0;1;32",
                                        [STYLE_BAD] = "0;1;31"};
    if (uses_colour(stream)) {
        fprintf(stream, "\033[%sm", codes[style]);
    }
}

void print_bar(FILE *stream, double share, int cells) {
    static const char *const eighths[] = {"\u258F", "\u258E", "\u258D", "\u258C",
                                          "\u258B", "\u258A", "\u2589", "\u2588"};
    const bool colour = uses_colour(stream);
    const long steps = colour ? 8 : 1;
    long left = lround(fmin(fmax(share, 0), 1) * cells * (double)steps);
    fputs(left > 0 ? " " : "", stream);
    for (; left > 0; left -= steps) {
        fputs(colour ? eighths[left < 8 ? left - 1 : 7] : "#", stream);
    }
}
