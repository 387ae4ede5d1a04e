/* In a trained network, channels and pixels differ in size by orders of magnitude. No pointwise
 * kernel may lose accuracy to that, though the inner-product ones add inputs to weights, and
 * Strassen's adds channels to each other. It also adds the two pixels of a pair, so there the
 * smaller pixel is only as accurate as the larger. */
#include "core/random.h"
#include "tests/kernels/support.h"

#include <math.h>

enum {
    PIXELS = 23,
    INPUTS = 134,
    OUTPUTS = 70
};

/* The largest factor that each kind of scale may have, as a power of ten, and a common one. */
struct spread {
    int pixels, inputs, outputs, all_inputs;
};

static float input[PIXELS][INPUTS], weights[OUTPUTS][INPUTS], output[PIXELS][OUTPUTS];

static float random_scale(uint64_t *state, int decades) {
    float exponent;
    random_fill(state, (float)decades, &exponent, 1);
    return powf(10, exponent);
}

/* An input channel's scale is undone by its weights, as training would arrange. One input
 * channel, one output channel and one pixel are all zeros. */
static void draw(struct spread spread, uint64_t *state) {
    random_fill(state, 1, &weights[0][0], (size_t)OUTPUTS * INPUTS);
    random_fill(state, powf(10, (float)spread.all_inputs), &input[0][0], (size_t)PIXELS * INPUTS);
    float scales[INPUTS];
    for (size_t in = 0; in < INPUTS; in++) {
        scales[in] = random_scale(state, spread.inputs);
    }
    for (size_t out = 0; out < OUTPUTS; out++) {
        const float scale = random_scale(state, spread.outputs);
        for (size_t in = 0; in < INPUTS; in++) {
            weights[out][in] *= in == 7 || out == 9 ? 0 : scale / scales[in];
        }
    }
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        const float scale = pixel == 5 ? 0 : random_scale(state, spread.pixels);
        for (size_t in = 0; in < INPUTS; in++) {
            input[pixel][in] = fmaxf(input[pixel][in], 0) * scale * scales[in];
        }
    }
}

static bool ran(const struct conv_kernel *kernel) {
    const convoy_conv_shape shape = {1, INPUTS, 1, PIXELS, OUTPUTS, 1, .filter_width = 1};
    const convoy_conv_options options = {.size = sizeof options, .kernel = kernel->name};
    convoy_conv *conv;
    if (!is_tested(kernel) ||
        convoy_conv_create(&shape, &weights[0][0], NULL, &options, &conv) != CONVOY_OK) {
        return false;
    }
    void *scratch = malloc(convoy_conv_scratch_bytes(conv));
    assert_ok(convoy_conv_run(conv, &input[0][0], &output[0][0], scratch));
    free(scratch);
    convoy_conv_destroy(conv);
    return true;
}

static double size_of_terms(size_t pixel, size_t out) {
    double squares = 0;
    for (size_t in = 0; in < INPUTS; in++) {
        const double term = (double)input[pixel][in] * weights[out][in];
        squares += term * term;
    }
    return sqrt(squares);
}

/* Each output is judged by its own terms, or its pair's, not by the largest output. */
static void expect_each_output_right(const struct conv_kernel *kernel) {
    for (size_t pixel = 0; pixel < PIXELS; pixel++) {
        const size_t partner = kernel->pairs_pixels && (pixel ^ 1) < PIXELS ? pixel ^ 1 : pixel;
        for (size_t out = 0; out < OUTPUTS; out++) {
            double sum = 0;
            for (size_t in = 0; in < INPUTS; in++) {
                sum += (double)input[pixel][in] * weights[out][in];
            }
            const double size = fmax(size_of_terms(pixel, out), size_of_terms(partner, out));
            if (!(fabs(output[pixel][out] - sum) <= DIRECT_ERROR_BOUND * size)) {
                fail_msg("%s: pixel %zu, channel %zu is %.9g, not %.9g", kernel->name, pixel, out,
                         output[pixel][out], sum);
            }
        }
    }
}

static void scales_cost_no_accuracy(void **state) {
    (void)state;
    static const struct spread spreads[] = {
        {0},          {.pixels = 12},     {.inputs = 6},      {.outputs = 12},
        {5, 5, 5, 0}, {.all_inputs = 30}, {.all_inputs = -25}};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof spreads / sizeof *spreads; i++) {
        draw(spreads[i], &seed);
        size_t kernels = 0;
        for (size_t index = 0; index < convoy_kernel_count(); index++) {
            if (ran(convoy_kernel_at(index))) {
                expect_each_output_right(convoy_kernel_at(index));
                kernels++;
            }
        }
        assert_true(kernels > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scales_cost_no_accuracy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
