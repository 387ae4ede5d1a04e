#include "cli/digits/fit.h"

#include "core/size.h"

#include <math.h>

/* The digit is first drawn on a finer grid, so that averaging gives it MNIST's soft edges. */
enum {
    FIT_SIDE = 20,
    CELLS_PER_PIXEL = 5,
    GRID_SIDE = FIT_SIDE * CELLS_PER_PIXEL,
    STROKE_CELLS = 13 /* MNIST's strokes are about two and a half pixels wide */
};

struct grid {
    float cells[GRID_SIDE][GRID_SIDE];
};

/* How far to spread the ink, in cells. A stroke's area over half its outline is its width. */
static size_t thickening(const struct mark *mark) {
    const float width = 2.5f * mark->area / mark->outline; /* a pixel outline is a quarter longer */
    const float cells = width * GRID_SIDE / box_long_side(mark->box);
    return (size_t)lroundf(fmaxf(STROKE_CELLS - cells, 0) / 2);
}

static float strongest_ink(const struct plane *ink, struct box box) {
    float strongest = 0;
    for (size_t y = box.top; y < box.bottom; y++) {
        for (size_t x = box.left; x < box.right; x++) {
            strongest = fmaxf(strongest, ink->values[y * ink->width + x]);
        }
    }
    return strongest;
}

/* The disc's square starts at `left` and `top`. */
static void stamp_disc(struct grid *grid, size_t left, size_t top, size_t radius, float value) {
    for (size_t y = 0; y <= 2 * radius; y++) {
        for (size_t x = 0; x <= 2 * radius; x++) {
            if (hypotf((float)x - radius, (float)y - radius) <= radius + 0.25f) {
                grid->cells[top + y][left + x] = fmaxf(grid->cells[top + y][left + x], value);
            }
        }
    }
}

/* Each cell takes the strongest ink that it covers, since an average would fade a fine line. */
static void draw_on_grid(const struct plane *ink, const struct mark *mark, struct grid *grid) {
    const struct box box = mark->box;
    const size_t radius = thickening(mark), cells = GRID_SIDE - 2 * radius,
                 side = box_long_side(box);
    for (size_t y = 0; y * side / cells < box_height(box); y++) {
        for (size_t x = 0; x * side / cells < box_width(box); x++) {
            const size_t left = box.left + x * side / cells, top = box.top + y * side / cells;
            const size_t right = size_max(box.left + (x + 1) * side / cells, left + 1);
            const size_t bottom = size_max(box.top + (y + 1) * side / cells, top + 1);
            const float value =
                strongest_ink(ink, (struct box){left, top, size_min(right, box.right),
                                                size_min(bottom, box.bottom)});
            if (value > 0) {
                stamp_disc(grid, x, y, radius, value);
            }
        }
    }
}

/* The shift is in whole pixels, as in MNIST, and never cuts ink off at the top or the left. */
static size_t centring_shift(double centre_cell) {
    const double centre = (centre_cell + 0.5) / CELLS_PER_PIXEL - 0.5;
    return (size_t)lround(fmax(DIGIT_SIDE / 2.0 - centre, 0));
}

void fit_digit(const struct plane *ink, const struct mark *mark, struct digit *digit) {
    struct grid grid = {0};
    draw_on_grid(ink, mark, &grid);
    double mass = 0, x_moment = 0, y_moment = 0;
    for (size_t y = 0; y < GRID_SIDE; y++) {
        for (size_t x = 0; x < GRID_SIDE; x++) {
            mass += grid.cells[y][x];
            x_moment += grid.cells[y][x] * (double)x;
            y_moment += grid.cells[y][x] * (double)y;
        }
    }
    const size_t left = centring_shift(x_moment / mass), top = centring_shift(y_moment / mass);
    *digit = (struct digit){0};
    for (size_t y = 0; y < GRID_SIDE; y++) {
        for (size_t x = 0; x < GRID_SIDE; x++) {
            const size_t column = left + x / CELLS_PER_PIXEL, row = top + y / CELLS_PER_PIXEL;
            if (column < DIGIT_SIDE && row < DIGIT_SIDE) {
                digit->pixels[row * DIGIT_SIDE + column] +=
                    grid.cells[y][x] / (CELLS_PER_PIXEL * CELLS_PER_PIXEL);
            }
        }
    }
}
