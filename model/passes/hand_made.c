/* Tells a filter that someone designed from one that was trained. A test must hold for all of a
 * layer's weights, so trained ones fail it within the first few. */
#include "model/passes/exact.h"

#include <math.h>

enum {
    FEW_IN_A_LAYER = 8, /* distinct magnitudes */
    FEW_IN_A_WINDOW = 2,
    LARGEST_WHOLE = 1 << 16,
    LARGEST_MULTIPLE = 64
};

/* All of a layer's weights, or one window: those for one input and one output channel. */
struct weights {
    const char *bytes; /* large weights stay in the file, where they may be unaligned */
    size_t count;
};

static float weight_at(struct weights weights, size_t index) {
    float weight;
    memcpy(&weight, weights.bytes + index * sizeof weight, sizeof weight);
    return weight;
}

static bool are_close(double a, double b) {
    return fabs(a - b) <= 1e-5 * fmax(fabs(a), fabs(b));
}

static bool are_multiples(struct weights weights, float unit, float most) {
    for (size_t i = 0; i < weights.count; i++) {
        const float times = fabsf(weight_at(weights, i)) / unit;
        if (!(times <= most && are_close(times, roundf(times)))) {
            return false;
        }
    }
    return true;
}

/* Zero is not counted. Stops at `most` + 1. */
static size_t count_magnitudes(struct weights weights, size_t most) {
    float seen[FEW_IN_A_LAYER + 1];
    size_t count = 0;
    for (size_t i = 0; i < weights.count && count <= most; i++) {
        seen[count] = fabsf(weight_at(weights, i));
        size_t match = 0;
        while (match < count && seen[match] != seen[count]) {
            match++;
        }
        count += match == count && seen[count] != 0;
    }
    return count;
}

/* Whether turning it by half a circle changes signs at most: a blur, an edge or a Gabor filter. */
static bool is_symmetric(struct weights window) {
    for (size_t i = 0; i < window.count / 2; i++) {
        if (!are_close(fabsf(weight_at(window, i)),
                       fabsf(weight_at(window, window.count - 1 - i)))) {
            return false;
        }
    }
    return true;
}

/* Whether it is a column times a row. `peak` is the index of its largest weight. */
static bool is_separable(struct weights window, size_t width, size_t peak) {
    for (size_t i = 0; i < window.count; i++) {
        const double in_row = weight_at(window, i - i % width + peak % width);
        const double in_column = weight_at(window, peak - peak % width + i % width);
        if (!are_close((double)weight_at(window, i) * weight_at(window, peak),
                       in_row * in_column)) {
            return false;
        }
    }
    return width > 1 && window.count > width;
}

static bool is_regular(struct weights window, size_t width) {
    float smallest = INFINITY;
    size_t peak = 0;
    for (size_t i = 0; i < window.count; i++) {
        const float size = fabsf(weight_at(window, i));
        smallest = size > 0 ? fminf(smallest, size) : smallest;
        peak = size > fabsf(weight_at(window, peak)) ? i : peak;
    }
    return is_symmetric(window) || count_magnitudes(window, FEW_IN_A_WINDOW) <= FEW_IN_A_WINDOW ||
           are_multiples(window, smallest, LARGEST_MULTIPLE) || is_separable(window, width, peak);
}

const char *convoy_why_hand_made(const struct value *weights) {
    const struct shape *shape = &weights->shape;
    const struct weights all = {weights->data, shape_count(shape)};
    const size_t magnitudes = count_magnitudes(all, FEW_IN_A_LAYER);
    if (magnitudes == 0) {
        return NULL; /* every kernel is exact on zeros */
    }
    if (are_multiples(all, 1, LARGEST_WHOLE)) {
        return "its filter looks hand-made: the weights are whole numbers";
    }
    if (magnitudes <= FEW_IN_A_LAYER && 2 * magnitudes <= all.count) {
        return "its filter looks hand-made: the weights have only a few distinct values";
    }
    const size_t taps = dims_product(shape, 2, shape->rank);
    bool regular = taps > FEW_IN_A_WINDOW;
    for (size_t first = 0; regular && first < all.count; first += taps) {
        regular = is_regular((struct weights){all.bytes + first * sizeof(float), taps},
                             dim_from_end(shape, 0));
    }
    return regular ? "its filter looks hand-made: every window is symmetric, separable or in "
                     "simple proportions"
                   : NULL;
}
