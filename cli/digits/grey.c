#include "cli/digits/grey.h"

#include "core/error.h"
#include "core/size.h"

#include <math.h>
#include <stdbool.h>

/* grey = the weighted channels, laid over the backdrop as alpha says */
struct recipe {
    float red, green, blue;
    float backdrop;
};

static const struct recipe brightness = {0.299f, 0.587f, 0.114f, 0};

/* Of the pixels that are not transparent, weighted by their alpha. */
struct survey {
    double weight, mean[4], spread[4]; /* red, green, blue, brightness */
    float darkest, brightest;          /* among those that are mostly opaque */
    struct box box;
};

static float colour_value(const struct recipe *recipe, struct pixel pixel) {
    return (recipe->red * pixel.red + recipe->green * pixel.green + recipe->blue * pixel.blue) /
           255;
}

static struct survey survey_region(const struct picture *picture, struct box region) {
    struct survey survey = {.darkest = 1, .box = {SIZE_MAX, SIZE_MAX, 0, 0}};
    double sums[4] = {0}, squares[4] = {0};
    for (size_t y = region.top; y < region.bottom; y++) {
        for (size_t x = region.left; x < region.right; x++) {
            const struct pixel pixel = picture->pixels[y * picture->width + x];
            const float light = colour_value(&brightness, pixel);
            const double values[4] = {pixel.red / 255.0, pixel.green / 255.0, pixel.blue / 255.0,
                                      light};
            const double weight = pixel.alpha / 255.0;
            survey.weight += weight;
            for (size_t i = 0; i < 4; i++) {
                sums[i] += weight * values[i];
                squares[i] += weight * values[i] * values[i];
            }
            if (pixel.alpha > 127) {
                survey.darkest = light < survey.darkest ? light : survey.darkest;
                survey.brightest = light > survey.brightest ? light : survey.brightest;
                survey.box = join_boxes(survey.box, (struct box){x, y, x + 1, y + 1});
            }
        }
    }
    for (size_t i = 0; i < 4 && survey.weight > 0; i++) {
        survey.mean[i] = sums[i] / survey.weight;
        survey.spread[i] = sqrt(fmax(squares[i] / survey.weight - pow(survey.mean[i], 2), 0));
    }
    return survey;
}

static struct recipe choose_recipe(const struct survey *survey) {
    /* Yellow on white, or red on green, hardly shows in brightness, but does in one channel. */
    size_t best = 0;
    for (size_t i = 1; i < 3; i++) {
        best = survey->spread[i] > survey->spread[best] ? i : best;
    }
    const bool by_channel = survey->spread[best] > 2 * survey->spread[3] + 1e-4;
    struct recipe recipe =
        by_channel ? (struct recipe){best == 0, best == 1, best == 2, 0} : brightness;

    /* The opaque part is either a sheet with writing on it, and then the backdrop should match the
     * sheet, or it is the ink itself, and then the backdrop should contrast with it. */
    const float mean = (float)survey->mean[by_channel ? best : 3];
    const bool sheet = (by_channel || survey->brightest - survey->darkest > 0.2f) &&
                       survey->weight > 0.75 * box_width(survey->box) * box_height(survey->box);
    recipe.backdrop = sheet ? mean : (float)(mean < 0.5f);
    return recipe;
}

static float average_grey(const struct picture *picture, const struct recipe *recipe,
                          struct box box) {
    double sum = 0;
    for (size_t y = box.top; y < box.bottom; y++) {
        for (size_t x = box.left; x < box.right; x++) {
            const struct pixel pixel = picture->pixels[y * picture->width + x];
            const float alpha = pixel.alpha / 255.0f;
            sum += alpha * colour_value(recipe, pixel) + (1 - alpha) * recipe->backdrop;
        }
    }
    return (float)(sum / (double)(box_width(box) * box_height(box)));
}

convoy_status resize_to_grey(const struct picture *picture, size_t side, struct plane *plane) {
    TRY(allocate_plane(side, side, plane));
    for (size_t y = 0; y < side; y++) {
        for (size_t x = 0; x < side; x++) {
            const struct box part = {x * picture->width / side, y * picture->height / side,
                                     divide_up((x + 1) * picture->width, side),
                                     divide_up((y + 1) * picture->height, side)};
            plane->values[y * side + x] = average_grey(picture, &brightness, part);
        }
    }
    return CONVOY_OK;
}

convoy_status reveal_in_grey(const struct picture *picture, struct box region, size_t shrink,
                             struct plane *plane) {
    const struct survey survey = survey_region(picture, region);
    const struct recipe recipe = choose_recipe(&survey);
    TRY(allocate_plane(divide_up(box_width(region), shrink), divide_up(box_height(region), shrink),
                       plane));
    for (size_t y = 0; y < plane->height; y++) {
        for (size_t x = 0; x < plane->width; x++) {
            const size_t left = region.left + x * shrink, top = region.top + y * shrink;
            const struct box part = {left, top, size_min(left + shrink, region.right),
                                     size_min(top + shrink, region.bottom)};
            plane->values[y * plane->width + x] = average_grey(picture, &recipe, part);
        }
    }
    return CONVOY_OK;
}
