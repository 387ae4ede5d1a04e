#include "cli/digits/show.h"

#include "frame/style.h"

#include <math.h>

enum {
    LINES = DIGIT_SIDE / 2, /* a character is about two pixels tall */
    FIRST_BAR_LINE = (LINES - DIGIT_CLASSES) / 2,
    BAR_CELLS = 24,
    FIRST_GREY = 232, /* of a terminal's 256 colours */
    GREYS = 24
};

static int shade(float value, int shades) {
    return (int)lroundf(fminf(fmaxf(value, 0), 1) * (float)(shades - 1));
}

static void show_two_rows(FILE *stream, const float *upper) {
    static const char ramp[] = " .:-=+*#%@";
    const float *lower = upper + DIGIT_SIDE;
    const bool colour = uses_colour(stream);
    fputs(colour ? "  " : " |", stream);
    for (int x = 0; x < DIGIT_SIDE; x++) {
        if (colour) {
            fprintf(stream, "\033[38;5;%d;48;5;%dm\u2580", FIRST_GREY + shade(upper[x], GREYS),
                    FIRST_GREY + shade(lower[x], GREYS));
        } else {
            fputc(ramp[shade((upper[x] + lower[x]) / 2, sizeof ramp - 1)], stream);
        }
    }
    fputs(colour ? "\033[0m " : "|", stream);
}

void show_digit(FILE *stream, const struct digit *digit, const struct prediction *prediction) {
    for (size_t line = 0; line < LINES; line++) {
        show_two_rows(stream, digit->pixels + 2 * line * DIGIT_SIDE);
        const int answer = (int)line - FIRST_BAR_LINE;
        if (answer >= 0 && answer < DIGIT_CLASSES) {
            const float probability = prediction->probabilities[answer];
            set_style(stream, answer == prediction->digit ? STYLE_GOOD : STYLE_FAINT);
            fprintf(stream, "   %d %6.2f%%", answer, 100.0 * probability);
            print_bar(stream, probability, BAR_CELLS);
            set_style(stream, STYLE_PLAIN);
        }
        fputc('\n', stream);
    }
}
