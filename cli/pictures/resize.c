#include "cli/pictures/resize.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <math.h>

/* Pillow keeps 22 bits of each weight, and a few pixels in a thousand round differently for that.
 * In a window longer than this, the errors would add up to more than the rounding. */
enum {
    MOST_ROUNDED_WEIGHTS = 10000
};

static double triangle(double distance) {
    return fmax(1 - distance, 0);
}

/* Keys' cubic, with a = -1/2. */
static double cubic(double distance) {
    if (distance < 1) {
        return (1.5 * distance - 2.5) * distance * distance + 1;
    }
    return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

static const struct kernel {
    double (*weight)(double distance);
    double radius;
} kernels[] = {[FILTER_BILINEAR] = {triangle, 1}, [FILTER_BICUBIC] = {cubic, 2}};

/* The old pixels that make one new pixel. The weights add up to 1. */
struct window {
    size_t first, count;
    double *weights;
};

/* `step` is the width of a new pixel in old ones, of which there are `size`. */
static void place_window(const struct kernel *kernel, size_t size, double step, size_t index,
                         struct window *window) {
    const double centre = ((double)index + 0.5) * step, width = fmax(step, 1);
    const double reach = kernel->radius * width;
    window->first = (size_t)fmax(centre - reach + 0.5, 0);
    window->count = size_min((size_t)(centre + reach + 0.5), size) - window->first;
    double sum = 0;
    for (size_t i = 0; i < window->count; i++) {
        window->weights[i] =
            kernel->weight(fabs((double)(window->first + i) + 0.5 - centre) / width);
        sum += window->weights[i];
    }
    for (size_t i = 0; i < window->count; i++) {
        const double weight = window->weights[i] / sum;
        window->weights[i] =
            window->count < MOST_ROUNDED_WEIGHTS ? round(weight * 0x1p22) / 0x1p22 : weight;
    }
}

static uint8_t to_byte(double value) {
    return value < 0 ? 0 : (uint8_t)(value < UINT8_MAX ? value + 0.5 : UINT8_MAX);
}

static struct pixel blend(const struct pixel *line, size_t stride, const struct window *window) {
    double red = 0, green = 0, blue = 0, alpha = 0;
    for (size_t i = 0; i < window->count; i++) {
        const struct pixel pixel = line[(window->first + i) * stride];
        red += window->weights[i] * pixel.red;
        green += window->weights[i] * pixel.green;
        blue += window->weights[i] * pixel.blue;
        alpha += window->weights[i] * pixel.alpha;
    }
    return (struct pixel){to_byte(red), to_byte(green), to_byte(blue), to_byte(alpha)};
}

static convoy_status resize_axis(struct picture *picture, const struct kernel *kernel,
                                 struct cut cut, bool down) {
    const size_t width = picture->width, size = down ? picture->height : width;
    if (cut.resized == size && cut.kept == size) {
        return CONVOY_OK;
    }
    const double step = (double)size / (double)cut.resized;
    struct window window = {.weights = convoy_allocate(size, sizeof(double))};
    struct picture resized;
    const convoy_status status =
        window.weights
            ? allocate_picture(down ? width : cut.kept, down ? cut.kept : picture->height, &resized)
            : FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; status == CONVOY_OK && i < cut.kept; i++) {
        place_window(kernel, size, step, cut.first + i, &window);
        for (size_t x = 0; down && x < width; x++) {
            resized.pixels[i * width + x] = blend(picture->pixels + x, width, &window);
        }
        for (size_t y = 0; !down && y < picture->height; y++) {
            resized.pixels[y * cut.kept + i] = blend(picture->pixels + y * width, 1, &window);
        }
    }
    convoy_release(window.weights);
    TRY(status);
    convoy_release(picture->pixels);
    *picture = resized;
    return CONVOY_OK;
}

static uint8_t times_alpha(uint8_t sample, uint8_t alpha) {
    return (uint8_t)((sample * alpha + 127) / 255);
}

static uint8_t over_alpha(uint8_t sample, uint8_t alpha) {
    return alpha ? (uint8_t)size_min((size_t)sample * 255 / alpha, 255) : sample;
}

static void apply_alpha(struct picture *picture, uint8_t (*apply)(uint8_t sample, uint8_t alpha)) {
    for (size_t i = 0; i < picture->width * picture->height; i++) {
        const struct pixel old = picture->pixels[i];
        if (old.alpha < UINT8_MAX) {
            picture->pixels[i] =
                (struct pixel){apply(old.red, old.alpha), apply(old.green, old.alpha),
                               apply(old.blue, old.alpha), old.alpha};
        }
    }
}

convoy_status resize_picture(struct picture *picture, enum filter filter, struct cut across,
                             struct cut down) {
    const bool blends = across.resized != picture->width || down.resized != picture->height;
    /* Widening a very tall sliver first would take a great deal of memory. */
    const bool down_first = picture->height > 100 * picture->width && down.kept < picture->height;
    if (blends) { /* transparent pixels must not lend their colour to others */
        apply_alpha(picture, times_alpha);
    }
    TRY(resize_axis(picture, &kernels[filter], down_first ? down : across, down_first));
    TRY(resize_axis(picture, &kernels[filter], down_first ? across : down, !down_first));
    if (blends) {
        apply_alpha(picture, over_alpha);
    }
    return CONVOY_OK;
}
