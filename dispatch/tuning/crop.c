#include "dispatch/tuning/crop.h"

#include "core/size.h"

#include <math.h>

enum {
    /* Whole tiles of every kernel fill these, so that none is charged for a partial one. */
    ROW_MULTIPLE = 12,
    COLUMN_MULTIPLE = 240,
    LEAST_PIXELS = 2000 /* for each thread */
};

static size_t fraction_of(size_t count, double fraction) {
    return (size_t)ceil((double)count * fmin(fraction, 1));
}

struct conv_problem convoy_crop_batch(const struct conv_problem *whole, double fraction) {
    struct conv_problem crop = *whole;
    const size_t images = round_up(fraction_of(whole->shape.batch, fraction), whole->threads);
    crop.shape.batch = size_min(whole->shape.batch, images);
    return crop;
}

/* Shortens one axis to `kept` outputs. A crop that saves little is not worth being less true. */
static void shorten(size_t *inputs, size_t *outputs, size_t stride, size_t kept) {
    if (kept <= *outputs / 2 && (*outputs - kept) * stride < *inputs) {
        *inputs -= (*outputs - kept) * stride;
        *outputs = kept;
    }
}

struct conv_problem convoy_crop(const struct conv_problem *whole, double fraction) {
    struct conv_problem crop = convoy_crop_batch(whole, fraction);
    convoy_conv_shape *shape = &crop.shape;
    const size_t threads_per_image = divide_up(crop.threads, shape->batch);
    const size_t pixels = size_max(
        fraction_of(crop.out_height * crop.out_width, fraction / cropped_fraction(&crop, whole)),
        LEAST_PIXELS * threads_per_image);

    const size_t rows = size_max(divide_up(pixels, crop.out_width), crop.pool_height);
    shorten(&shape->height, &crop.out_height, shape->stride_y,
            round_up(rows, ROW_MULTIPLE * shape->dilation_y * threads_per_image));
    const size_t columns = size_max(divide_up(pixels, crop.out_height), crop.pool_width);
    shorten(&shape->width, &crop.out_width, shape->stride_x,
            round_up(columns, COLUMN_MULTIPLE * shape->dilation_x));
    return crop;
}
