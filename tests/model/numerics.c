/* Random sizes, around and across every vector width, against plain loops in double precision. */
#include "tests/model/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static size_t rounds(void) {
    const char *emulator = getenv("CONVOY_TEST_EMULATOR");
    return emulator && *emulator ? 8 : 60;
}

/* A model with one output, whose shape the text gives and whose values the test works out. */
struct problem {
    char text[512];
    struct text_model model;
    float *expected;
    float *scales; /* what each value's error is measured against */
};

__attribute__((format(printf, 2, 3))) static void pose(struct problem *problem, const char *format,
                                                       ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    problem->model = text_model("%s", problem->text);
    convoy_tensor *output = &problem->model.outputs.at[0];
    output->data = problem->expected = calloc(element_count(output), sizeof(float));
    problem->scales = calloc(element_count(output), sizeof(float));
}

/* A sum's error grows with the size of its terms, even where they cancel. */
struct sum {
    double value, size;
};

static void add(struct sum *sum, double term) {
    sum->value += term;
    sum->size += fabs(term);
}

static void expect_sum(struct problem *problem, size_t index, struct sum sum, double factor) {
    problem->expected[index] = (float)(sum.value * factor);
    problem->scales[index] = (float)(sum.size * fabs(factor));
}

static void expect(struct problem *problem, size_t index, double value) {
    expect_sum(problem, index, (struct sum){value, fabs(value)}, 1);
}

static void check(struct problem *problem) {
    check_text_model_closely(&problem->model, problem->scales, problem->text);
    free(problem->scales);
    release_text_model(&problem->model);
    free(problem->expected);
}

static double input(const struct problem *problem, size_t which, size_t index) {
    return element_at(&problem->model.inputs.at[which], index);
}

static double constant(const struct problem *problem, size_t which, size_t index) {
    return element_at(&problem->model.constants.at[which], index);
}

static void dense_layers(void **state) {
    (void)state;
    for (size_t round = 0; round < rounds(); round++) {
        const size_t m = random_size(1, 6), n = 1 + round % 30;
        const size_t k = round % 10 == 5 ? 4500 : random_size(1, 70), turned = round % 2;
        struct problem p;
        pose(&p, "input x %zux%zu:~; Gemm x %zux%zu:~ %zu:~ -> y transB=%zu; output y %zux%zu:", m,
             k, turned ? n : k, turned ? k : n, n, turned, m, n);
        for (size_t i = 0; i < m * n; i++) {
            struct sum sum = {0};
            add(&sum, constant(&p, 1, i % n));
            for (size_t j = 0; j < k; j++) {
                add(&sum, input(&p, 0, i / n * k + j) *
                              constant(&p, 0, turned ? i % n * k + j : j * n + i % n));
            }
            expect_sum(&p, i, sum, 1);
        }
        check(&p);
    }
}

/* Mostly small; sometimes 1, which makes a vector; sometimes more than one block. */
static size_t matrix_side(bool large, size_t block) {
    return large ? block + random_size(1, 70) : random_size(0, 4) ? random_size(2, 20) : 1;
}

static void batches_of_matrices(void **state) {
    (void)state;
    for (size_t round = 0; round < 2 * rounds(); round++) {
        const size_t m = matrix_side(round % 5 == 1, 48), k = matrix_side(round % 5 == 2, 512);
        const size_t n = matrix_side(round % 5 == 3, round % 3 ? 256 : 1024),
                     right_batch = round % 3 ? 3 : 1;
        const bool turn_a = round & 1, turn_b = round & 2;
        struct problem p;
        pose(&p,
             "input a 2x1x%zux%zu:~; input b %zux%zux%zu:~; Transpose a -> c perm=[0,1,%s];"
             "Transpose b -> d perm=[0,%s]; MatMul c d -> y; output y 2x%zux%zux%zu:",
             turn_a ? k : m, turn_a ? m : k, right_batch, turn_b ? n : k, turn_b ? k : n,
             turn_a ? "3,2" : "2,3", turn_b ? "2,1" : "1,2", right_batch, m, n);
        for (size_t i = 0; i < 2 * right_batch * m * n; i++) {
            const size_t matrix = i / (m * n), row = i / n % m, column = i % n;
            const size_t a = matrix / right_batch * m * k, b = matrix % right_batch * k * n;
            struct sum sum = {0};
            for (size_t j = 0; j < k; j++) {
                add(&sum, input(&p, 0, a + (turn_a ? j * m + row : row * k + j)) *
                              input(&p, 1, b + (turn_b ? column * k + j : j * n + column)));
            }
            expect_sum(&p, i, sum, 1);
        }
        check(&p);
    }
}

/* The left matrix is every other column of its input, and the right one is reversed. */
static void scaled_products_of_slices(void **state) {
    (void)state;
    for (size_t round = 0; round < rounds() / 4; round++) {
        const size_t m = matrix_side(false, 0), k = round == 1 ? 9000 : random_size(1, 30),
                     n = matrix_side(false, 0);
        struct problem p;
        pose(&p,
             "input a %zux%zu:~; input b %zux%zu:~; Slice a i64/1:0 i64/1:99999 i64/1:1 i64/1:2 -> "
             "c;"
             "Slice b i64/1:-1 i64/1:-99999 i64/1:0 i64/1:-1 -> d; Gemm c d -> y alpha=0.3; output "
             "y %zux%zu:",
             m, 2 * k, k, n, m, n);
        for (size_t i = 0; i < m * n; i++) {
            struct sum sum = {0};
            for (size_t j = 0; j < k; j++) {
                add(&sum,
                    input(&p, 0, 2 * (i / n * k + j)) * input(&p, 1, (k - 1 - j) * n + i % n));
            }
            expect_sum(&p, i, sum, 0.3F);
        }
        check(&p);
    }
}

static void broadcasts(void **state) {
    (void)state;
    static const char *const ops[] = {"Add", "Sub", "Mul"};
    for (size_t round = 0; round < rounds(); round++) {
        const size_t rows = round % 4 ? random_size(1, 20) : 150, op = round % 3;
        const size_t columns = round % 8 == 3 ? 7000 / rows : random_size(1, round % 4 ? 40 : 13);
        const size_t b_rows = round % 2 ? rows : 1, b_columns = round % 5 == 1 ? 1 : columns;
        struct problem p;
        /* The second operand lies transposed in memory. */
        pose(&p,
             "input a %zux%zu:~; input b %zux%zu:~; Transpose b -> t; %s a t -> y;"
             "output y %zux%zu:",
             rows, columns, b_columns, b_rows, ops[op], rows, columns);
        for (size_t i = 0; i < rows * columns; i++) {
            const double a = input(&p, 0, i);
            const double b = input(&p, 1, i % b_columns * b_rows + i / columns % b_rows);
            const double results[] = {a + b, a - b, a * b};
            expect(&p, i, results[op]);
        }
        check(&p);
    }
}

static double relu(double x) {
    return fmax(x, 0);
}

static double leaky_relu(double x) {
    return x < 0 ? x / 100 : x;
}

static double hard_swish(double x) {
    return x * (x + 3) / 6;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static void functions(void **state) {
    (void)state;
    static const struct {
        const char *op;
        double (*reference)(double);
    } rows[] = {{"Relu", relu},
                {"LeakyRelu", leaky_relu},
                {"HardSwish", hard_swish},
                {"Sigmoid", sigmoid},
                {"Tanh", tanh},
                {"Exp", exp},
                {"Erf", erf}};
    for (size_t round = 0; round < rounds(); round++) {
        const size_t count = random_size(1, round % 2 ? 700 : 70), row = round % COUNT_OF(rows);
        struct problem p;
        pose(&p, "input x %zu:~; %s x -> y; output y %zu:", count, rows[row].op, count);
        for (size_t i = 0; i < count; i++) {
            expect(&p, i, rows[row].reference(input(&p, 0, i)));
        }
        check(&p);
    }
}

static void softmaxes(void **state) {
    (void)state;
    for (size_t round = 0; round < rounds(); round++) {
        const size_t outer = random_size(1, 24), size = random_size(1, 40);
        const size_t inner = round % 3 ? 1 : random_size(2, round % 12 == 3 ? 200 : 20);
        const bool logarithm = round % 2, flattens = round % 9 == 0;
        struct problem p;
        pose(&p, "opset %d; input x %zux%zux%zu:~; %sSoftmax x -> y axis=1; output y %zux%zux%zu:",
             flattens ? 12 : 13, outer, size, inner, logarithm ? "Log" : "", outer, size, inner);
        const size_t block = size * inner, step = flattens ? 1 : inner;
        for (size_t first = 0; first < outer * block; first++) {
            double sum = 0;
            for (size_t j = 0; first % block < step && j < block; j += step) {
                sum += exp(input(&p, 0, first + j));
            }
            for (size_t j = 0; first % block < step && j < block; j += step) {
                const double share = exp(input(&p, 0, first + j)) / sum;
                expect(&p, first + j, logarithm ? log(share) : share);
                p.scales[first + j] +=
                    logarithm ? 1 : 0; /* the sum's relative error, made absolute */
            }
        }
        check(&p);
    }
}

static void reductions(void **state) {
    (void)state;
    for (size_t round = 0; round < rounds(); round++) {
        const size_t inner = round % 3 ? random_size(2, round % 3 == 1 ? 12 : 200) : 1;
        const size_t size = random_size(1, inner > 1 ? 300 : round % 4 ? 60 : 5000);
        static const char *const kinds[] = {"Max", "Min", "Mean", "SumSquare"};
        const size_t kind = random_size(0, 3);
        struct problem p;
        pose(&p, "input x 2x%zux%zu:~; Reduce%s x i64/1:1 -> y; output y 2x1x%zu:", size, inner,
             kinds[kind], inner);
        for (size_t i = 0; i < 2 * inner; i++) {
            struct sum results[] = {{-INFINITY, 0}, {INFINITY, 0}, {0, 0}, {0, 0}};
            for (size_t j = 0; j < size; j++) {
                const double value = input(&p, 0, (i / inner * size + j) * inner + i % inner);
                results[0].value = fmax(results[0].value, value);
                results[1].value = fmin(results[1].value, value);
                add(&results[2], value / (double)size);
                add(&results[3], value * value);
            }
            results[3].size *= 4; /* squares never cancel, so every partial sum is large */
            expect_sum(&p, i, results[kind], 1);
        }
        check(&p);
    }
}

struct axis {
    size_t size, taps, stride, dilation, before, after, out;
};

struct limits {
    size_t taps, stride, dilation;
    size_t extra; /* pixels beyond one window */
};

static struct axis random_axis(struct limits most) {
    struct axis axis = {.taps = random_size(1, most.taps), .stride = random_size(1, most.stride)};
    axis.dilation = random_size(1, most.dilation);
    axis.before = random_size(0, axis.taps - 1);
    axis.after = random_size(0, axis.taps - 1);
    const size_t reach = (axis.taps - 1) * axis.dilation + 1;
    axis.size = reach + random_size(0, most.extra);
    axis.out = (axis.before + axis.size + axis.after - reach) / axis.stride + 1;
    return axis;
}

/* An input image, which the model may take as NHWC and transpose. That changes the kernels used. */
struct image {
    size_t batch, channels, height, width;
    bool nhwc;
    char text[128]; /* makes the value x */
};

static struct image image_of(size_t batch, size_t channels, size_t height, size_t width,
                             bool nhwc) {
    struct image image = {batch, channels, height, width, nhwc, ""};
    if (nhwc) {
        snprintf(image.text, sizeof image.text,
                 "input i %zux%zux%zux%zu:~; Transpose i -> x perm=[0,3,1,2]", batch, height, width,
                 channels);
    } else {
        snprintf(image.text, sizeof image.text, "input x %zux%zux%zux%zu:~", batch, channels,
                 height, width);
    }
    return image;
}

/* `plane` counts the channels of the whole batch. */
static double pixel(const struct problem *problem, const struct image *image, size_t plane,
                    size_t row, size_t column) {
    const size_t pixels = image->height * image->width, at = row * image->width + column;
    return input(problem, 0,
                 image->nhwc ? (plane / image->channels * pixels + at) * image->channels +
                                   plane % image->channels
                             : plane * pixels + at);
}

/* Before the first pixel this wraps around, so one comparison finds both edges. */
static size_t tap_position(struct axis axis, size_t window, size_t tap) {
    return window * axis.stride + tap * axis.dilation - axis.before;
}

#define WINDOW_FORMAT                                                                              \
    "kernel_shape=[%zu,%zu] strides=[%zu,%zu] dilations=[%zu,%zu] pads=[%zu,%zu,%zu,%zu]"
#define WINDOW(y, x)                                                                               \
    (y).taps, (x).taps, (y).stride, (x).stride, (y).dilation, (x).dilation, (y).before,            \
        (x).before, (y).after, (x).after

static void check_pool(struct axis y, struct axis x, size_t channels, size_t op, bool nhwc) {
    static const char *const ops[] = {"MaxPool x -> y", "AveragePool x -> y",
                                      "AveragePool x -> y count_include_pad=1"};
    const struct image image = image_of(2, channels, y.size, x.size, nhwc);
    struct problem p;
    pose(&p, "%s; %s " WINDOW_FORMAT "; output y 2x%zux%zux%zu:", image.text, ops[op], WINDOW(y, x),
         channels, y.out, x.out);
    for (size_t i = 0; i < 2 * channels * y.out * x.out; i++) {
        double largest = -INFINITY, inside = 0;
        struct sum sum = {0};
        for (size_t tap = 0; tap < y.taps * x.taps; tap++) {
            const size_t row = tap_position(y, i / x.out % y.out, tap / x.taps);
            const size_t column = tap_position(x, i % x.out, tap % x.taps);
            if (row < y.size && column < x.size) {
                const double value = pixel(&p, &image, i / x.out / y.out, row, column);
                largest = fmax(largest, value);
                add(&sum, value);
                inside++;
            }
        }
        const double factors[] = {1, 1 / inside, 1 / (double)(y.taps * x.taps)};
        expect_sum(&p, i, op == 0 ? (struct sum){largest, 0} : sum, factors[op]);
    }
    check(&p);
}

static void pools(void **state) {
    (void)state;
    static const struct {
        struct limits y, x;
        size_t channels;
    } kinds[] = {
        {{4, 3, 2, 4}, {4, 3, 2, 4}, 90},      /* many channels */
        {{5, 3, 2, 9}, {9, 5, 3, 90}, 9},      /* few */
        {{2, 1, 1, 1}, {5, 3, 2, 6000}, 3},    /* rows of several segments */
        {{1, 1, 1, 0}, {600, 200, 1, 600}, 3}, /* long windows in one dimension */
        {{5, 2, 2, 300}, {2, 1, 1, 1}, 3},     /* narrow images */
        {{30, 9, 1, 9}, {30, 9, 1, 9}, 20},    /* large windows */
        {{5, 1, 1, 3}, {5, 2, 1, 60}, 140},    /* many channels, in several segments */
    };
    for (size_t round = 0; round < 2 * rounds(); round++) {
        const size_t kind = round % COUNT_OF(kinds);
        const struct axis y = random_axis(kinds[kind].y), x = random_axis(kinds[kind].x);
        check_pool(y, x, random_size(1, kinds[kind].channels), round % 3, round % 2);
    }
}

struct transposed {
    struct axis y, x;
    size_t groups, in, out; /* channels in one group */
};

/* The transpose of a convolution from `size` to `out` scatters from `out` to `size`. Its result is
 * clamped, and may be read by another node, which changes the method that is chosen. */
static void check_transposed(struct transposed t, bool nhwc) {
    const struct axis y = t.y, x = t.x;
    const size_t taps = y.taps * x.taps, pixels = y.size * x.size, outputs = t.groups * t.out;
    const struct image image = image_of(2, t.groups * t.in, y.out, x.out, nhwc);
    struct problem p;
    pose(&p,
         "%s; ConvTranspose x %zux%zux%zux%zu:~ %zu:~ -> t " WINDOW_FORMAT
         " group=%zu output_padding=[%zu,%zu]; %s t -> y; output y 2x%zux%zux%zu:",
         image.text, t.groups * t.in, t.out, y.taps, x.taps, outputs, WINDOW(y, x), t.groups,
         y.size + y.after - 1 - tap_position(y, y.out - 1, y.taps - 1),
         x.size + x.after - 1 - tap_position(x, x.out - 1, x.taps - 1), nhwc ? "Abs" : "Relu",
         outputs, y.size, x.size);
    struct sum *sums = calloc(2 * outputs * pixels, sizeof *sums);
    for (size_t i = 0; i < 2 * t.groups * t.in * y.out * x.out; i++) {
        const size_t plane = i / x.out / y.out, channel = plane % (t.groups * t.in);
        const double value = pixel(&p, &image, plane, i / x.out % y.out, i % x.out);
        for (size_t j = 0; j < t.out * taps; j++) {
            const size_t row = tap_position(y, i / x.out % y.out, j % taps / x.taps);
            const size_t column = tap_position(x, i % x.out, j % x.taps);
            if (row < y.size && column < x.size) {
                add(&sums[(plane / t.in * t.out + j / taps) * pixels + row * x.size + column],
                    value * constant(&p, 0, channel * t.out * taps + j));
            }
        }
    }
    for (size_t i = 0; i < 2 * outputs * pixels; i++) {
        add(&sums[i], constant(&p, 1, i / pixels % outputs));
        sums[i].value = nhwc ? fabs(sums[i].value) : relu(sums[i].value);
        expect_sum(&p, i, sums[i], 1);
    }
    free(sums);
    check(&p);
}

static void transposed_convolutions(void **state) {
    (void)state;
    static const struct {
        struct limits y, x;
        size_t groups, in, out;
    } kinds[] = {
        {{4, 3, 2, 4}, {4, 3, 2, 4}, 2, 3, 5},
        {{3, 3, 9, 6}, {3, 5, 20, 70}, 2, 3, 3},   /* dilated, with few channels */
        {{3, 2, 5, 4}, {3, 3, 5, 6}, 2, 9, 40},    /* with many */
        {{4, 2, 4, 6}, {4, 3, 4, 6}, 40, 1, 1},    /* depthwise */
        {{3, 1, 3, 20}, {3, 1, 3, 20}, 1, 20, 20}, /* one phase */
    };
    for (size_t round = 0; round < 2 * rounds(); round++) {
        const size_t kind = round % COUNT_OF(kinds);
        struct transposed t = {.y = random_axis(kinds[kind].y)};
        t.x = random_axis(kinds[kind].x);
        t.groups = random_size(1, kinds[kind].groups);
        t.in = random_size(1, kinds[kind].in);
        t.out = random_size(1, kinds[kind].out);
        check_transposed(t, round % 2);
    }
}

static void linear_resizes(void **state) {
    (void)state;
    for (size_t round = 0; round < rounds(); round++) {
        const size_t size = random_size(2, 9), out = random_size(1, 20), inner = random_size(1, 40);
        struct problem p;
        pose(&p,
             "input x %zux%zu:~; Resize x - - i64/2:%zu,%zu -> y mode=linear; output y %zux%zu:",
             size, inner, out, inner, out, inner);
        for (size_t i = 0; i < out * inner; i++) {
            const size_t row = i / inner;
            const double centre = ((double)row + 0.5) * (double)size / (double)out - 0.5;
            const double position = fmin(fmax(centre, 0), (double)size - 1);
            const size_t low = size_min((size_t)position, size - 2);
            const double part = position - (double)low;
            struct sum sum = {0};
            add(&sum, (1 - part) * input(&p, 0, low * inner + i % inner));
            add(&sum, part * input(&p, 0, (low + 1) * inner + i % inner));
            expect_sum(&p, i, sum, 1);
        }
        check(&p);
    }
}

/* Adding 0.1 to a float 200,000 times goes wrong by 0.2%. In blocks, the errors build up only
 * within each block. */
static void long_sums(void **state) {
    (void)state;
#define FILLED(name, rank, dims) "Expand x i64/" #rank ":" dims " -> " name ";"
    static const struct {
        const char *steps;
        double value;
    } cases[] = {
        {FILLED("a", 2, "2,200000") "ReduceSum a i64/1:1 -> y; output y 2x1:", 20000},
        {FILLED("a", 2, "200000,3") "ReduceMean a i64/1:0 -> y; output y 1x3:", 0.1},
        {FILLED("a", 2, "20000,130") "ReduceMean a i64/1:0 -> y; output y 1x130:", 0.1},
        {FILLED("a", 4,
                "1,2,400,500") "AveragePool a -> y kernel_shape=[400,500]; output y 1x2x1x1:",
         0.1},
        {FILLED("a", 3, "1,1,400000") "AveragePool a -> y kernel_shape=[200000] dilations=[2]; "
                                      "output y 1x1x2:",
         0.1},
        {FILLED("a", 2, "5,200000") "Gemm a a -> y transB=1; output y 5x5:", 2000},
        {FILLED("a", 2, "200000,5") "Gemm a a -> y transA=1; output y 5x5:", 2000},
        {FILLED("a", 1, "200000") FILLED("b", 2, "200000,2") "MatMul a b -> y; output y 2:", 2000},
        {FILLED("a", 1, "1000000") "MatMul a a -> y; output y :", 10000},
        {FILLED("a", 2, "1,1000000") "ConstantOfShape i64/2:1000000,1 -> w value=1:1; Gemm a w -> "
                                     "y; output y 1x1:",
         100000},
        /* One score of 0 and 200,000 of -0.1. */
        {FILLED("a", 2,
                "200000,2") "Neg a -> b; Concat 1x2:0,0 b -> c axis=0; Softmax c -> d axis=0;"
                            "Slice d i64/1:0 i64/1:1 -> y; output y 1x2:",
         1 / (1 + 200000 * 0.904837418)},
        {FILLED("a", 1, "1000000") "Neg a -> b; Concat 1:0 b -> c axis=0; Softmax c -> d;"
                                   "Slice d i64/1:0 i64/1:1 -> y; output y 1:",
         1 / (1 + 1000000 * 0.904837418)},
    };
    const double block_growth = 16; /* with equal terms, a block's errors all have one sign */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem p;
        pose(&p, "opset 19; input x 1:0.1; %s", cases[i].steps);
        for (size_t k = 0; k < element_count(&p.model.outputs.at[0]); k++) {
            expect_sum(&p, k, (struct sum){cases[i].value, block_growth * cases[i].value}, 1);
        }
        check(&p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_layers),   cmocka_unit_test(batches_of_matrices),
        cmocka_unit_test(broadcasts),     cmocka_unit_test(functions),
        cmocka_unit_test(softmaxes),      cmocka_unit_test(reductions),
        cmocka_unit_test(pools),          cmocka_unit_test(transposed_convolutions),
        cmocka_unit_test(linear_resizes), cmocka_unit_test(scaled_products_of_slices),
        cmocka_unit_test(long_sums),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
