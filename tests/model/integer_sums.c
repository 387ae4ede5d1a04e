/* ConvInteger and MatMulInteger against plain loops, on seeded shapes. Many values are at their
 * extremes, so the sums outgrow the digits of a float. */
#include "tests/model/trial.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TRIALS = 60,
    MOST_ELEMENTS = 1 << 14
};

struct operand {
    bool is_signed;
    int values[MOST_ELEMENTS];
    char text[5 * MOST_ELEMENTS + 64];
};

static struct operand x, w, x_zero, w_zero;

static bool heads(void) {
    return random_size(0, 1);
}

/* Nearly all values are the highest or all the lowest, or else they are any. */
static void fill(struct operand *operand, bool is_signed, const char *dims, size_t count) {
    const size_t kind = random_size(0, 2);
    char *end = operand->text + sprintf(operand->text, "%s/%s:", is_signed ? "i8" : "u8", dims);
    operand->is_signed = is_signed;
    for (size_t i = 0; i < count; i++) {
        const size_t byte = kind < 2 && random_size(0, 9) ? 255 * kind : random_size(0, 255);
        operand->values[i] = (int)byte - (is_signed ? 128 : 0);
        end += sprintf(end, i ? ",%d" : "%d", operand->values[i]);
    }
}

/* One zero point, or `count`. Returns how many. */
static size_t fill_zero_points(struct operand *zero, const struct operand *of, size_t count) {
    char dims[24] = "";
    count = heads() ? count : 1;
    if (count > 1) {
        snprintf(dims, sizeof dims, "%zu", count);
    }
    fill(zero, of->is_signed, dims, count);
    return count;
}

static const char *any_source(void) {
    return heads() ? "input" : "constant";
}

static void expect_sums(struct text_model *text, const int32_t *sums, size_t count) {
    convoy_model *model;
    assert_ok(load_text_model(text, NULL, &model));
    struct tensors outputs = run_model(model, &text->inputs);
    assert_int_equal(element_count(&outputs.at[0]), count);
    assert_memory_equal(outputs.at[0].data, sums, count * sizeof *sums);
    release_outputs(&outputs);
    convoy_model_destroy(model);
    release_text_model(text);
}

static void products_are_exact(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        seed_random(seed);
        const size_t rows = random_size(1, 9), columns = random_size(1, 12);
        const size_t depth = heads() ? random_size(250, 1100) : random_size(1, 40);
        char dims[64];
        snprintf(dims, sizeof dims, "%zux%zu", rows, depth);
        fill(&x, heads(), dims, rows * depth);
        snprintf(dims, sizeof dims, "%zux%zu", depth, columns);
        fill(&w, heads(), dims, depth * columns);
        const size_t x_zeros = fill_zero_points(&x_zero, &x, rows);
        const size_t w_zeros = fill_zero_points(&w_zero, &w, columns);
        int32_t sums[9 * 12] = {0};
        for (size_t i = 0; i < rows * columns; i++) {
            const size_t row = i / columns, column = i % columns;
            for (size_t k = 0; k < depth; k++) {
                sums[i] += (x.values[row * depth + k] - x_zero.values[row % x_zeros]) *
                           (w.values[k * columns + column] - w_zero.values[column % w_zeros]);
            }
        }
        const char *x_zero_source = any_source(), *w_source = any_source();
        struct text_model text =
            text_model("input x %s; %s a %s; %s w %s; MatMulInteger x w a %s -> y; output y",
                       x.text, x_zero_source, x_zero.text, w_source, w.text, w_zero.text);
        expect_sums(&text, sums, rows * columns);
    }
}

/* Square, with one pixel of padding above and two on the right. */
struct layer {
    size_t groups, inputs, outputs; /* the last two for each group */
    size_t side, taps, stride;
    size_t w_zeros;
};

static int32_t sum_at(const struct layer *layer, size_t channel, size_t top, size_t left) {
    const size_t side = layer->side, taps = layer->taps, depth = layer->inputs * taps * taps;
    int32_t sum = 0;
    for (size_t k = 0; k < depth; k++) {
        const size_t plane = channel / layer->outputs * layer->inputs + k / taps / taps;
        const size_t row = top + k / taps % taps - 1, column = left + k % taps;
        if (row < side && column < side) {
            sum += (x.values[(plane * side + row) * side + column] - x_zero.values[0]) *
                   (w.values[channel * depth + k] - w_zero.values[channel % layer->w_zeros]);
        }
    }
    return sum;
}

static struct layer random_layer(void) {
    struct layer layer;
    layer.groups = heads() ? 1 : random_size(2, 17);
    layer.inputs = layer.groups == 1 ? random_size(1, 70) : random_size(1, 2);
    layer.outputs = layer.groups == 1 ? random_size(1, 20) : layer.inputs;
    layer.side = random_size(3, 8);
    layer.taps = random_size(1, 3);
    layer.stride = random_size(1, 2);
    const size_t channels = layer.groups * layer.outputs, planes = layer.groups * layer.inputs;
    char dims[96];
    snprintf(dims, sizeof dims, "1x%zux%zux%zu", planes, layer.side, layer.side);
    fill(&x, heads(), dims, planes * layer.side * layer.side);
    snprintf(dims, sizeof dims, "%zux%zux%zux%zu", channels, layer.inputs, layer.taps, layer.taps);
    fill(&w, heads(), dims, channels * layer.inputs * layer.taps * layer.taps);
    fill_zero_points(&x_zero, &x, 1);
    layer.w_zeros = fill_zero_points(&w_zero, &w, channels);
    return layer;
}

static void convolutions_are_exact(void **state) {
    (void)state;
    static int32_t sums[MOST_ELEMENTS];
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        seed_random(seed);
        const struct layer layer = random_layer();
        size_t count = 0;
        for (size_t channel = 0; channel < layer.groups * layer.outputs; channel++) {
            for (size_t top = 0; top + layer.taps <= layer.side + 1; top += layer.stride) {
                for (size_t left = 0; left + layer.taps <= layer.side + 2; left += layer.stride) {
                    sums[count++] = sum_at(&layer, channel, top, left);
                }
            }
        }
        struct text_model text =
            text_model("input x %s; %s a %s; ConvInteger x %s a %s -> y group=%zu pads=[1,0,0,2]"
                       " strides=[%zu,%zu]; output y",
                       x.text, any_source(), x_zero.text, w.text, w_zero.text, layer.groups,
                       layer.stride, layer.stride);
        expect_sums(&text, sums, count);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_exact),
        cmocka_unit_test(convolutions_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
