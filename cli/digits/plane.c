#include "cli/digits/plane.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    QUANTILE_STEPS = 1023
};

struct box join_boxes(struct box a, struct box b) {
    return (struct box){size_min(a.left, b.left), size_min(a.top, b.top),
                        size_max(a.right, b.right), size_max(a.bottom, b.bottom)};
}

convoy_status allocate_plane(size_t width, size_t height, struct plane *plane) {
    *plane = (struct plane){width, height, convoy_allocate(size_mul(width, height), sizeof(float))};
    return plane->values ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

convoy_status copy_plane(const struct plane *from, struct plane *plane) {
    TRY(allocate_plane(from->width, from->height, plane));
    memcpy(plane->values, from->values, plane_size(from) * sizeof(float));
    return CONVOY_OK;
}

/* Works in place. The result for each window of 2 * radius + 1 lands on its first value. */
typedef void line_filter(float *line, size_t count, size_t radius);

/* For a line of `count` values that is extended by `margin` at each end. */
static size_t nearest_inside(size_t at, size_t margin, size_t count) {
    return size_min(at > margin ? at - margin : 0, count - 1);
}

/* The filters are separable, so rows and then columns give a square window. Each line is extended
 * by repeating its ends. */
static convoy_status filter_plane(struct plane *plane, line_filter *filter, size_t radius) {
    float *line = convoy_allocate(plane_long_side(plane) + 2 * radius, sizeof *line);
    if (!line) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; i < plane->height + plane->width; i++) {
        const bool row = i < plane->height;
        float *values = plane->values + (row ? i * plane->width : i - plane->height);
        const size_t count = row ? plane->width : plane->height, stride = row ? 1 : plane->width;
        for (size_t at = 0; at < count + 2 * radius; at++) {
            line[at] = values[nearest_inside(at, radius, count) * stride];
        }
        filter(line, count + 2 * radius, radius);
        for (size_t at = 0; at < count; at++) {
            values[at * stride] = line[at];
        }
    }
    convoy_release(line);
    return CONVOY_OK;
}

static void mean_filter(float *line, size_t count, size_t radius) {
    double sum = 0;
    for (size_t at = 0; at < count; at++) {
        sum += line[at];
        if (at >= 2 * radius) {
            const float leaving = line[at - 2 * radius];
            line[at - 2 * radius] = (float)(sum / (double)(2 * radius + 1));
            sum -= leaving;
        }
    }
}

/* Each pass doubles the window that a value covers, so the cost is logarithmic in the radius. */
static void extreme_filter(float *line, size_t count, size_t radius, bool greatest) {
    for (size_t span = 1; span < 2 * radius + 1;) {
        const size_t step = size_min(span, 2 * radius + 1 - span);
        for (size_t at = 0; at + step < count; at++) {
            const float a = line[at], b = line[at + step];
            line[at] = (a > b) == greatest ? a : b;
        }
        span += step;
    }
}

static void least_filter(float *line, size_t count, size_t radius) {
    extreme_filter(line, count, radius, false);
}

static void greatest_filter(float *line, size_t count, size_t radius) {
    extreme_filter(line, count, radius, true);
}

convoy_status blur_plane(struct plane *plane, size_t radius) {
    return filter_plane(plane, mean_filter, radius);
}

/* The first pass must also cover a margin, or a slope would sag where it meets the edge. */
convoy_status open_plane(struct plane *plane, size_t radius) {
    struct plane wide;
    TRY(allocate_plane(plane->width + 2 * radius, plane->height + 2 * radius, &wide));
    for (size_t y = 0; y < wide.height; y++) {
        const float *row = plane->values + nearest_inside(y, radius, plane->height) * plane->width;
        for (size_t x = 0; x < wide.width; x++) {
            wide.values[y * wide.width + x] = row[nearest_inside(x, radius, plane->width)];
        }
    }
    convoy_status status = filter_plane(&wide, least_filter, radius);
    if (status == CONVOY_OK) {
        status = filter_plane(&wide, greatest_filter, radius);
    }
    for (size_t y = 0; y < plane->height; y++) {
        memcpy(plane->values + y * plane->width, wide.values + (y + radius) * wide.width + radius,
               plane->width * sizeof(float));
    }
    convoy_release(wide.values);
    return status;
}

float quantile(const float *values, size_t count, size_t stride, float share) {
    uint32_t counts[QUANTILE_STEPS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        const float value = values[i * stride];
        counts[value > 0 ? size_min((size_t)(value * QUANTILE_STEPS), QUANTILE_STEPS) : 0]++;
    }
    size_t step = 0;
    for (size_t below = counts[0]; step < QUANTILE_STEPS && below <= share * count;) {
        below += counts[++step];
    }
    return (float)step / QUANTILE_STEPS;
}
