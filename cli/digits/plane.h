/* One channel of a picture, as floats, and the filters that preparing a digit needs. */
#ifndef CONVOY_CLI_DIGITS_PLANE_H
#define CONVOY_CLI_DIGITS_PLANE_H

#include "convoy/status.h"

#include <stddef.h>

/* `right` and `bottom` are one past the last pixel. */
struct box {
    size_t left, top, right, bottom;
};

static inline size_t box_width(struct box box) {
    return box.right - box.left;
}

static inline size_t box_height(struct box box) {
    return box.bottom - box.top;
}

static inline size_t box_long_side(struct box box) {
    return box_width(box) > box_height(box) ? box_width(box) : box_height(box);
}

/* The smallest box around both. */
struct box join_boxes(struct box a, struct box b);

struct plane {
    size_t width, height;
    float *values; /* free with convoy_release */
};

static inline size_t plane_size(const struct plane *plane) {
    return plane->width * plane->height;
}

static inline size_t plane_long_side(const struct plane *plane) {
    return plane->width > plane->height ? plane->width : plane->height;
}

/* Zeroed. */
convoy_status allocate_plane(size_t width, size_t height, struct plane *plane);
convoy_status copy_plane(const struct plane *from, struct plane *plane);

/* Replaces each value with the mean of those within `radius` in both axes. */
convoy_status blur_plane(struct plane *plane, size_t radius);

/* Removes bright features narrower than 2 * radius + 1, and keeps gradients and edges. */
convoy_status open_plane(struct plane *plane, size_t radius);

/* The value that `share` of `count` values lie below, to 1/1023. They run from 0 to 1. */
float quantile(const float *values, size_t count, size_t stride, float share);

#endif
