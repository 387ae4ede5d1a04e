/* The check catches the faults that 8-bit kernels are prone to. Each is planted in a pointwise
 * kernel that is otherwise right, and that has the naive kernel's packing and plan. */
#include "dispatch/check/deepest.h"
#include "dispatch/check/random_request.h"
#include "tests/kernels/support.h"

#include <math.h>

enum fault {
    NO_FAULT,
    ONE_SUM_IS_OFF,
    PAIRS_SATURATE, /* as vpmaddubsw's do */
    SUMS_SATURATE,
    WEIGHTS_ARE_BYTES,
    PADS_WITH_ZERO,
    TOP_BITS_ARE_LOST, /* as when Winograd's algorithm computes four times the sum */
    TIES_GO_AWAY_FROM_ZERO,
    ZERO_POINT_GOES_BEFORE_ROUNDING,
    SECOND_ROUNDING_IS_FUSED
};

static enum fault fault;

static int64_t limited(int64_t value, int64_t most) {
    return value > most ? most : value < -most - 1 ? -most - 1 : value;
}

/* `input` is null in the padding. */
static int32_t sum_of(const uint8_t *input, int zero_point, const int16_t *weights, size_t depth,
                      int32_t bias) {
    int64_t sum = 0, pair = 0;
    for (size_t i = 0; i < depth; i++) {
        const int64_t weight =
            fault == WEIGHTS_ARE_BYTES ? limited(weights[i], INT8_MAX) : weights[i];
        pair += weight * (input ? input[i] : fault == PADS_WITH_ZERO ? 0 : zero_point);
        sum -= weight * zero_point;
        if (i % 2 == 1 || i + 1 == depth) {
            sum += fault == PAIRS_SATURATE ? limited(pair, INT16_MAX) : pair;
            pair = 0;
        }
    }
    sum = bias + (fault == TOP_BITS_ARE_LOST ? (int32_t)(uint32_t)(4 * sum) / 4 : sum);
    return (int32_t)(uint32_t)(fault == SUMS_SATURATE ? limited(sum, INT32_MAX) : sum);
}

static uint8_t byte_of(const struct requantization *numbers, bool rounds_twice,
                       const uint8_t *table, int32_t sum, struct output_terms terms) {
    const float steps = (float)sum * terms.scale, zero_point = numbers->first.zero_point;
    const bool is_tie = steps - floorf(steps) == 0.5F;
    if (is_tie && (fault == TIES_GO_AWAY_FROM_ZERO || fault == ZERO_POINT_GOES_BEFORE_ROUNDING)) {
        sum = (int32_t)(fault == TIES_GO_AWAY_FROM_ZERO ? roundf(steps)
                                                        : rintf(steps + zero_point) - zero_point);
        terms.scale = 1;
    }
    if (fault == SECOND_ROUNDING_IS_FUSED && rounds_twice) {
        const float own = (float)round_into(numbers->first, steps) * numbers->rescale + terms.shift;
        const float shift = fmaf((float)terms.residual, numbers->residual_scale, own);
        struct requantization only_shifts = *numbers;
        only_shifts.rescale = 0;
        return requantize(&only_shifts, true, table, 0, (struct output_terms){.shift = shift});
    }
    return requantize(numbers, rounds_twice, table, sum, terms);
}

static void store(const struct conv_problem *problem, const struct operands *operands, size_t pixel,
                  size_t channel, int32_t sum) {
    const struct quantized_form *form = &problem->quantized;
    const size_t at = pixel * problem->output_stride + channel;
    if (form->gives_sums) {
        ((int32_t *)operands->output)[at] = sum;
        return;
    }
    const uint8_t *bytes =
        (const uint8_t *)operands->inputs[CONV_PACKED] + problem->epilogue.numbers_offset;
    const uint8_t *residual = operands->inputs[CONV_RESIDUAL];
    const struct requantization *numbers = (const void *)bytes;
    const struct number_parts parts = lay_out_numbers(form, problem->shape.out_channels);
    const float *scales = (const void *)(bytes + parts.scales);
    const float *shifts = (const void *)(bytes + parts.shifts);
    const struct output_terms terms = {
        scales[channel], form->has_shifts ? shifts[channel] : 0,
        problem->epilogue.residual ? residual[at] - numbers->residual_zero_point : 0};
    ((uint8_t *)operands->output)[at] = byte_of(
        numbers, form->rounds_twice, form->has_table ? bytes + parts.table : NULL, sum, terms);
}

/* For one image, which has padding only on its left. A task is a row. */
static void run(const void *plan, const struct operands *operands, size_t first, size_t end) {
    const struct conv_problem *problem = plan;
    const convoy_conv_shape *shape = &problem->shape;
    const int32_t *bias = operands->inputs[CONV_PACKED];
    const int16_t *weights = (const int16_t *)(bias + shape->out_channels);
    const struct requantization *numbers =
        (const void *)((const char *)bias + problem->epilogue.numbers_offset);
    for (size_t pixel = first * problem->out_width; pixel < end * problem->out_width; pixel++) {
        const size_t y = pixel / problem->out_width, x = pixel % problem->out_width;
        const uint8_t *input = operands->inputs[CONV_INPUT];
        input = x < shape->pad_left
                    ? NULL
                    : input + (y * shape->width + x - shape->pad_left) * problem->input_stride;
        for (size_t channel = 0; channel < shape->out_channels; channel++) {
            const int32_t sum =
                sum_of(input, numbers->input_zero_point, weights + channel * shape->channels,
                       shape->channels, bias[channel]);
            const bool is_off = fault == ONE_SUM_IS_OFF && pixel == 7 && channel == 3;
            store(problem, operands, pixel, channel, sum ^ is_off);
        }
    }
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    return problem->shape.channels > 20000 ? "it is too deep" : NULL;
}

static struct conv_kernel planted(enum fault chosen) {
    struct conv_kernel kernel = *convoy_kernel_named("naive_int8_generic");
    kernel.run = run;
    kernel.refuses = refuses;
    fault = chosen;
    return kernel;
}

/* The report of the first case that fails, or null. */
static const char *first_failure(enum fault chosen, convoy_conv_shape shape, uint64_t cases) {
    static struct check_result result;
    const struct conv_kernel kernel = planted(chosen);
    result.verdict = CHECK_PASSED;
    for (uint64_t seed = 0; seed < cases && result.verdict == CHECK_PASSED; seed++) {
        struct conv_request request;
        struct check_case check;
        assert_ok(convoy_random_request_of(ELEMENT_INT8, &shape, seed, &request));
        assert_ok(convoy_case_prepare(&request, seed, &check));
        assert_ok(convoy_check_kernel(&check, &kernel, &result));
        convoy_case_release(&check);
    }
    assert_int_not_equal(result.verdict, CHECK_REFUSED);
    return result.verdict == CHECK_FAILED ? result.report : NULL;
}

#define SHAPE "1x6x8x8,k=20,f=1,p=0x1x0x0"

/* This also holds requantization.h's own definition to the reference. */
static void the_kernel_passes_without_a_fault(void **state) {
    (void)state;
    const char *report = first_failure(NO_FAULT, shape_of(SHAPE), quick() ? 12 : 100);
    if (report) {
        fail_msg("%s", report);
    }
}

static void each_fault_is_caught_within_a_few_cases(void **state) {
    (void)state;
    const struct {
        enum fault fault;
        uint64_t cases;
        const char *report;
    } rows[] = {
        {ONE_SUM_IS_OFF, 1, "y 0, x 7, channel 3"},
        {ONE_SUM_IS_OFF, 1, "1 of 1440 sums differ on random data"},
        {PAIRS_SATURATE, 1, "sums differ"},
        {SUMS_SATURATE, 1, "sums differ on a flat image of extremes"},
        {WEIGHTS_ARE_BYTES, 4, "int8+wide"},
        {PADS_WITH_ZERO, 1, "x 0"},
        {TIES_GO_AWAY_FROM_ZERO, 1, "bytes differ on ties"},
        {ZERO_POINT_GOES_BEFORE_ROUNDING, 6, "bytes differ on ties"},
        {SECOND_ROUNDING_IS_FUSED, 40, "bytes differ on ties"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *report = first_failure(rows[i].fault, shape_of(SHAPE), rows[i].cases);
        if (!report || !strstr(report, rows[i].report)) {
            fail_msg("row %zu: %s", i, report ? report : "it passed");
        }
    }
}

/* Random data would not show it even there. */
static void an_overflow_shows_in_the_deepest_layer(void **state) {
    (void)state;
    const struct conv_kernel kernel = planted(TOP_BITS_ARE_LOST);
    convoy_conv_shape deepest;
    assert_true(convoy_find_deepest(&kernel, DEEP_POINTWISE, 0, &deepest));
    assert_int_equal(deepest.channels, 20000);
    assert_null(first_failure(TOP_BITS_ARE_LOST, shape_of(SHAPE), 1));
    const char *report = first_failure(TOP_BITS_ARE_LOST, deepest, 1);
    assert_true(report && strstr(report, "extremes"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_passes_without_a_fault),
        cmocka_unit_test(each_fault_is_caught_within_a_few_cases),
        cmocka_unit_test(an_overflow_shows_in_the_deepest_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
