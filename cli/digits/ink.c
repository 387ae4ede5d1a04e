#include "cli/digits/ink.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <math.h>
#include <stdbool.h>

enum {
    ALWAYS_SMOOTHED_SIDE = 150,
    LEAST_SMOOTHED_SIDE = 60, /* below this a stroke may be one pixel wide, and blur would hurt */
    LEAST_PHOTO_SIDE = 20,
    NOISE_MARGIN = 5 /* standard deviations */
};

/* How many pixels lie in the darkest quarter of the range, the brightest, and between. */
struct tones {
    float darkest, brightest;
    size_t dark, middle, bright;
};

static struct tones count_tones(const struct plane *plane) {
    struct tones tones = {.darkest = 1};
    for (size_t i = 0; i < plane_size(plane); i++) {
        tones.darkest = fminf(tones.darkest, plane->values[i]);
        tones.brightest = fmaxf(tones.brightest, plane->values[i]);
    }
    const float quarter = (tones.brightest - tones.darkest) / 4;
    for (size_t i = 0; i < plane_size(plane); i++) {
        tones.dark += plane->values[i] < tones.darkest + quarter;
        tones.bright += plane->values[i] >= tones.brightest - quarter;
    }
    tones.middle = plane_size(plane) - tones.dark - tones.bright;
    return tones;
}

/* Ink is the rarer tone, unless a bold digit fills the picture. Then the corners are paper. */
static bool drawing_has_dark_ink(const struct plane *plane, const struct tones *tones) {
    const float *top = plane->values, *bottom = top + plane_size(plane) - plane->width;
    const float corners[] = {top[0], top[plane->width - 1], bottom[0], bottom[plane->width - 1]};
    size_t bright_corners = 0;
    for (size_t i = 0; i < COUNT_OF(corners); i++) {
        bright_corners += corners[i] > (tones->darkest + tones->brightest) / 2;
    }
    const bool bold = size_min(tones->dark, tones->bright) > plane_size(plane) / 4;
    return bold && bright_corners != 2 ? bright_corners > 2 : tones->dark < tones->bright;
}

/* Whatever reaches a corner is a shadow or a table, unless the picture is cropped to the digit, and
 * then the ink reaches all four sides. */
static bool has_surround(const struct plane *plane, const struct tones *tones) {
    const bool dark_ink = drawing_has_dark_ink(plane, tones);
    bool corner = false, top = false, bottom = false, left = false, right = false;
    for (size_t y = 0; y < plane->height; y++) {
        for (size_t x = 0; x < plane->width; x++) {
            const float value = plane->values[y * plane->width + x];
            if ((value < (tones->darkest + tones->brightest) / 2) == dark_ink) {
                top |= y == 0;
                bottom |= y == plane->height - 1;
                left |= x == 0;
                right |= x == plane->width - 1;
                corner |= (y == 0 || y == plane->height - 1) && (x == 0 || x == plane->width - 1);
            }
        }
    }
    return corner && !(top && bottom && left && right);
}

/* Two tones with little between them: a drawing or a clean scan, whose paper is one colour. */
static bool is_drawing(const struct plane *plane, const struct tones *tones) {
    return tones->middle <= size_min(tones->dark, tones->bright) && !has_surround(plane, tones);
}

/* A thumbnail's strokes are blurry and span the picture, so they could be mistaken for ruled lines.
 */
static bool is_thumbnail(const struct plane *plane, const struct tones *tones) {
    return plane_long_side(plane) < LEAST_PHOTO_SIDE && tones->brightest - tones->darkest > 0.5f;
}

/* A stroke differs from the local mean in one direction only, so it skews the distribution of
 * differences. Gradients and the edges of shadows differ equally in both directions. */
static convoy_status photo_has_dark_ink(const struct plane *plane, bool *dark) {
    struct plane mean;
    TRY(copy_plane(plane, &mean));
    const convoy_status status = blur_plane(&mean, plane_long_side(plane) / 8 + 1);
    double skew = 0;
    for (size_t i = 0; i < plane_size(plane); i++) {
        const double difference = plane->values[i] - mean.values[i];
        skew += difference * difference * difference;
    }
    convoy_release(mean.values);
    *dark = skew < 0;
    return status;
}

static void invert(struct plane *plane) {
    for (size_t i = 0; i < plane_size(plane); i++) {
        plane->values[i] = 1 - plane->values[i];
    }
}

static void subtract(float *values, size_t count, size_t stride, float amount) {
    for (size_t i = 0; i < count; i++) {
        values[i * stride] = fmaxf(values[i * stride] - amount, 0);
    }
}

/* Ruled lines run right across the picture, which no stroke does. */
static void remove_ruled_lines(struct plane *plane) {
    for (size_t i = 0; i < plane->height + plane->width; i++) {
        const bool row = i < plane->height;
        float *line = plane->values + (row ? i * plane->width : i - plane->height);
        const size_t count = row ? plane->width : plane->height, stride = row ? 1 : plane->width;
        subtract(line, count, stride, quantile(line, count, stride, 0.08f));
    }
}

/* Estimates the paper by removing every feature as narrow as a stroke. */
static convoy_status remove_uneven_paper(struct plane *plane, bool dark_ink) {
    struct plane paper;
    TRY(copy_plane(plane, &paper));
    const convoy_status status = open_plane(&paper, plane_long_side(plane) / 10 + 2);
    for (size_t i = 0; i < plane_size(plane); i++) {
        /* A shadow dims the difference between dark ink and its paper, too. */
        const float light = dark_ink ? fmaxf(1 - paper.values[i], 0.25f) : 1;
        plane->values[i] = (plane->values[i] - paper.values[i]) / light;
    }
    convoy_release(paper.values);
    return status;
}

/* The mean step from one pixel to the next. */
static float roughness(const struct plane *plane) {
    double sum = 0;
    for (size_t i = 1; i < plane_size(plane); i++) {
        sum += fabsf(plane->values[i] - plane->values[i - 1]);
    }
    return (float)(sum / (double)plane_size(plane));
}

static convoy_status smooth_grain(struct plane *plane) {
    const size_t side = plane_long_side(plane);
    if (side >= ALWAYS_SMOOTHED_SIDE) {
        TRY(blur_plane(plane, 1));
    }
    return side >= LEAST_SMOOTHED_SIDE && roughness(plane) > 0.02f ? blur_plane(plane, 1)
                                                                   : CONVOY_OK;
}

/* Leaves the ink bright on zero, and raises `*faintest` above the paper's grain. */
static convoy_status clean_photo(struct plane *plane, float *faintest) {
    bool dark_ink;
    TRY(photo_has_dark_ink(plane, &dark_ink));
    if (dark_ink) {
        invert(plane);
    }
    TRY(smooth_grain(plane));
    TRY(remove_uneven_paper(plane, dark_ink));
    /* For a normal distribution, these two lie one standard deviation apart. */
    const float typical = quantile(plane->values, plane_size(plane), 1, 0.5f);
    const float grain = typical - quantile(plane->values, plane_size(plane), 1, 0.16f);
    subtract(plane->values, plane_size(plane), 1, typical);
    remove_ruled_lines(plane);
    *faintest = fmaxf(*faintest, NOISE_MARGIN * grain);
    return CONVOY_OK;
}

static void clean_drawing(struct plane *plane, const struct tones *tones) {
    const bool dark_ink = drawing_has_dark_ink(plane, tones);
    if (dark_ink) {
        invert(plane);
    }
    const float paper_share = (float)(dark_ink ? tones->bright : tones->dark) / plane_size(plane);
    subtract(plane->values, plane_size(plane), 1,
             quantile(plane->values, plane_size(plane), 1, paper_share / 2));
}

/* The typical intensity of a stroke: a mean weighted towards strong ink, which one speck cannot
 * dominate. */
static float stroke_level(const struct plane *plane, float faintest) {
    double squares = 0, cubes = 0;
    for (size_t i = 0; i < plane_size(plane); i++) {
        const double value = plane->values[i] > faintest ? plane->values[i] : 0;
        squares += value * value;
        cubes += value * value * value;
    }
    return squares > 0 ? (float)(cubes / squares) : 1;
}

convoy_status extract_ink(struct plane *plane, float faintest) {
    const struct tones tones = count_tones(plane);
    if (is_thumbnail(plane, &tones) || is_drawing(plane, &tones)) {
        clean_drawing(plane, &tones);
    } else {
        TRY(clean_photo(plane, &faintest));
    }
    const float level = stroke_level(plane, faintest), least = fmaxf(faintest, 0.3f * level);
    for (size_t i = 0; i < plane_size(plane); i++) {
        plane->values[i] = plane->values[i] > least ? fminf(plane->values[i] / level, 1) : 0;
    }
    return CONVOY_OK;
}
