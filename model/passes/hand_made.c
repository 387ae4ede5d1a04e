/* Tells a filter that someone designed from one that was trained. A test must hold for all of a
 * layer's weights, so trained ones fail it within the first few. */
#include "model/passes/exact.h"

#include <math.h>

enum {
    FEW_IN_A_LAYER = 8, /* distinct magnitudes */
    FEW_IN_A_LINE = 4,
    FEW_IN_A_WINDOW = 2,
    LONG_LINE = 16, /* weights */
    SMALLEST_TABLE = 9,
    LARGEST_TABLE = 100,
    LARGEST_DIVISOR = 1024,
    LARGEST_WHOLE = 1 << 16,
    LARGEST_MULTIPLE = 64
};

/* All of a layer's weights, a line of a matrix, or one window: those for one input and one output
 * channel. */
struct weights {
    const char *bytes; /* large weights stay in the file, where they may be unaligned */
    size_t count, stride;
};

static float weight_at(struct weights weights, size_t index) {
    float weight;
    memcpy(&weight, weights.bytes + index * weights.stride * sizeof weight, sizeof weight);
    return weight;
}

static struct weights part_of(struct weights weights, size_t first, size_t count) {
    return (struct weights){weights.bytes + first * weights.stride * sizeof(float), count,
                            weights.stride};
}

static bool has_size(struct weights weights, size_t index, float size, float tolerance) {
    return fabsf(fabsf(weight_at(weights, index)) - size) <= tolerance;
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

static size_t peak_of(struct weights weights) {
    size_t peak = 0;
    for (size_t i = 0; i < weights.count; i++) {
        peak = fabsf(weight_at(weights, i)) > fabsf(weight_at(weights, peak)) ? i : peak;
    }
    return peak;
}

/* Whether half a turn or a mirror changes signs at most: a blur, an edge or a Gabor filter. What
 * should be 0 is often a tiny number, so differences are measured against the peak. */
static bool is_symmetric(struct weights window, size_t width) {
    const size_t height = window.count / width;
    const float tolerance = 1e-5f * fabsf(weight_at(window, peak_of(window)));
    bool turns = true, across = width > 1, down = height > 1, diagonal = width == height;
    for (size_t i = 0; i < window.count; i++) {
        const size_t y = i / width, x = i % width;
        const float size = fabsf(weight_at(window, i));
        turns = turns && has_size(window, window.count - 1 - i, size, tolerance);
        across = across && has_size(window, y * width + width - 1 - x, size, tolerance);
        down = down && has_size(window, (height - 1 - y) * width + x, size, tolerance);
        diagonal = diagonal && has_size(window, x * width + y, size, tolerance);
    }
    return turns || across || down || diagonal;
}

/* Whether it is a column times a row. */
static bool is_separable(struct weights window, size_t width) {
    const size_t peak = peak_of(window);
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
    for (size_t i = 0; i < window.count; i++) {
        const float size = fabsf(weight_at(window, i));
        smallest = size > 0 ? fminf(smallest, size) : smallest;
    }
    return is_symmetric(window, width) ||
           count_magnitudes(window, FEW_IN_A_WINDOW) <= FEW_IN_A_WINDOW ||
           are_multiples(window, smallest, LARGEST_MULTIPLE) || is_separable(window, width);
}

static bool windows_are_regular(struct weights all, size_t taps, size_t width) {
    bool regular = taps > FEW_IN_A_WINDOW;
    for (size_t first = 0; regular && first < all.count; first += taps) {
        regular = is_regular(part_of(all, first, taps), width);
    }
    return regular;
}

/* Whether one window serves every channel, apart from windows of zeros. */
static bool windows_repeat(struct weights all, size_t taps) {
    const char *model = NULL;
    size_t repeats = 0;
    for (size_t first = 0; taps > FEW_IN_A_WINDOW && first < all.count; first += taps) {
        const struct weights window = part_of(all, first, taps);
        if (count_magnitudes(window, 0) == 0) {
            continue;
        }
        if (model && memcmp(model, window.bytes, taps * sizeof(float)) != 0) {
            return false;
        }
        repeats += model != NULL;
        model = window.bytes;
    }
    return repeats > 0;
}

/* The rows or the columns of a matrix. */
struct lines {
    struct weights first;
    size_t count, step;
};

static struct weights line_at(struct lines lines, size_t index) {
    lines.first.bytes += index * lines.step * sizeof(float);
    return lines.first;
}

/* Such as a matrix that picks, scales or averages channels, or converts their colours. */
static bool lines_are_simple(struct lines lines) {
    bool simple = lines.first.count >= LONG_LINE;
    for (size_t i = 0; simple && i < lines.count; i++) {
        simple = count_magnitudes(line_at(lines, i), FEW_IN_A_LINE) <= FEW_IN_A_LINE;
    }
    return simple;
}

/* Whether each line is zero outside one run, and most runs differ from the one before, as in a bank
 * of mel filters or a triangular matrix. */
static bool lines_form_band(struct lines lines) {
    size_t runs = 0, moves = 0, last_start = 0, last_end = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const struct weights line = line_at(lines, i);
        size_t start = 0, end = line.count;
        while (start < end && weight_at(line, start) == 0) {
            start++;
        }
        while (end > start && weight_at(line, end - 1) == 0) {
            end--;
        }
        if (start == end) {
            continue; /* a pruned channel */
        }
        runs++;
        moves += start != last_start || end != last_end;
        last_start = start;
        last_end = end;
        if (runs >= LONG_LINE && moves == 1) {
            return false; /* a dense matrix, which need not be read to the end */
        }
        for (size_t k = start; k < end; k++) {
            if (weight_at(line, k) == 0) {
                return false;
            }
        }
    }
    return lines.first.count >= LONG_LINE && moves > 2 && 2 * moves > runs;
}

/* A table that someone typed: short decimals, or whole numbers over one divisor. A large layer of
 * such weights is more likely a quantised one. */
static bool are_short_fractions(struct weights all) {
    if (all.count < SMALLEST_TABLE || all.count > LARGEST_TABLE) {
        return false;
    }
    bool found = are_multiples(all, 1e-4f, 1e4f);
    for (int divisor = 2; !found && divisor <= LARGEST_DIVISOR; divisor++) {
        found = are_multiples(all, 1 / (float)divisor, LARGEST_DIVISOR);
    }
    return found;
}

#define BECAUSE(reason) "its filter looks hand-made: " reason

const char *convoy_why_hand_made(const struct value *weights) {
    const struct shape *shape = &weights->shape;
    const struct weights all = {weights->data, shape_count(shape), 1};
    const size_t magnitudes = count_magnitudes(all, FEW_IN_A_LAYER);
    if (magnitudes == 0) {
        return NULL; /* every kernel is exact on zeros */
    }
    if (are_multiples(all, 1, LARGEST_WHOLE)) {
        return BECAUSE("the weights are whole numbers");
    }
    const size_t taps = dims_product(shape, 2, shape->rank), length = all.count / shape->dims[0];
    const struct lines rows = {part_of(all, 0, length), shape->dims[0], length};
    const struct lines columns = {{all.bytes, rows.count, length}, length, 1};
    const bool matrix = taps == 1;
    if ((magnitudes <= FEW_IN_A_LAYER && 2 * magnitudes <= all.count) || lines_are_simple(rows) ||
        (matrix && lines_are_simple(columns))) {
        return BECAUSE("the weights have only a few distinct values");
    }
    if (matrix && (lines_form_band(rows) || lines_form_band(columns))) {
        return BECAUSE("the weights are zero outside a band");
    }
    if (windows_are_regular(all, taps, dim_from_end(shape, 0))) {
        return BECAUSE("every window is symmetric, separable or in simple proportions");
    }
    if (windows_repeat(all, taps)) {
        return BECAUSE("every channel has the same window");
    }
    return are_short_fractions(all) ? BECAUSE("the weights are short decimals or fractions") : NULL;
}
