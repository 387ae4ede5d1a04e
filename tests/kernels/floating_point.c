/* NaN, infinity, denormals and the caller's floating-point mode, on every kernel. */
#include "core/float_mode.h"
#include "core/size.h"
#include "tests/kernels/support.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

/* Between them these reach every kernel. Each has a batch of two, and keeps its image's size. */
static const char *const shapes[] = {"2x4x7x9,k=4,f=3,p=1",
                                     "2x4x7x9,k=4,f=5,p=2",
                                     "2x4x7x9,k=4,f=3,p=1,g=4",
                                     "2x4x7x9,k=4,f=1",
                                     "2x4x7x9,k=4,f=3,s=2,p=4x5x4x5",
                                     "2x4x7x9,k=4,f=5,s=2,p=5x6x5x6",
                                     "2x4x7x9,k=4,f=7,s=2,p=6x7x6x7",
                                     "2x36x1x7,k=36,f=1",
                                     "2x4x7x9,k=4,f=7,p=3"};
enum {
    IMAGE = 4 * 7 * 9,
    WEIGHTS = 36 * 36,
    MIDDLE = (3 * 9 + 4) * 4 /* the first channel of the first image's middle pixel */
};

struct run {
    float input[2 * IMAGE], weights[WEIGHTS], output[2 * IMAGE];
};

static struct run uniform(float input, float weight) {
    struct run run = {0};
    for (size_t i = 0; i < COUNT_OF(run.input); i++) {
        run.input[i] = input;
    }
    for (size_t i = 0; i < WEIGHTS; i++) {
        run.weights[i] = weight;
    }
    return run;
}

/* Runs each kernel with a Relu on each shape that it takes, and lets `holds` judge the output. */
static void on_every_kernel(struct run run, bool (*holds)(const float *output)) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        const convoy_conv_options options = {
            .size = sizeof options, .kernel = kernel->name, .clamp = true, .clamp_max = INFINITY};
        const bool tested = is_tested(kernel) && kernel->type == ELEMENT_FLOAT32;
        size_t shapes_run = 0;
        for (size_t s = 0; s < COUNT_OF(shapes) && tested; s++) {
            const convoy_conv_shape shape = shape_of(shapes[s]);
            convoy_conv *conv;
            if (convoy_conv_create(&shape, run.weights, NULL, &options, &conv) != CONVOY_OK) {
                continue;
            }
            void *scratch = malloc(convoy_conv_scratch_bytes(conv) + 1);
            assert_ok(convoy_conv_run(conv, run.input, run.output, scratch));
            free(scratch);
            convoy_conv_destroy(conv);
            if (!holds(run.output)) {
                fail_msg("%s on %s", kernel->name, shapes[s]);
            }
            shapes_run++;
        }
        if (tested && shapes_run == 0) {
            fail_msg("no shape reaches %s", kernel->name);
        }
    }
}

static bool second_image_is_finite(const float *output) {
    bool finite = true;
    for (size_t i = IMAGE; i < (size_t)2 * IMAGE; i++) {
        finite &= isfinite(output[i]);
    }
    return finite;
}

static bool nan_comes_through(const float *output) {
    return isnan(output[MIDDLE]) && second_image_is_finite(output);
}

static void relu_of_nan_is_nan(void **state) {
    (void)state;
    struct run run = uniform(1, 1);
    run.input[MIDDLE] = NAN;
    on_every_kernel(run, nan_comes_through);
}

/* Winograd subtracts inputs from each other, which turns an infinity into NaN. */
static bool infinity_comes_through(const float *output) {
    return !isfinite(output[MIDDLE]) && second_image_is_finite(output);
}

static void an_infinity_never_becomes_a_number(void **state) {
    (void)state;
    struct run run = uniform(1, 1);
    run.input[MIDDLE] = INFINITY;
    on_every_kernel(run, infinity_comes_through);
}

static bool all_zero(const float *output) {
    bool zero = true;
    for (size_t i = 0; i < (size_t)2 * IMAGE; i++) {
        zero &= output[i] == 0;
    }
    return zero;
}

/* The products would be ordinary numbers, so zeros show that no denormal reached the arithmetic,
 * which is what keeps it fast. */
static void denormals_count_as_zero(void **state) {
    (void)state;
    on_every_kernel(uniform(FLT_MIN / 4, 1e20F), all_zero);
    on_every_kernel(uniform(1e20F, FLT_MIN / 4), all_zero);
}

static bool mode_is_as_set(const float *output) {
    (void)output;
    return fegetround() == FE_UPWARD && (read_float_mode() & FLUSH_DENORMALS_BITS) == 0;
}

static bool still_flushing(const float *output) {
    (void)output;
    return (read_float_mode() & FLUSH_DENORMALS_BITS) == FLUSH_DENORMALS_BITS;
}

static void the_callers_mode_is_kept(void **state) {
    (void)state;
    fesetround(FE_UPWARD);
    on_every_kernel(uniform(1, 1), mode_is_as_set);
    fesetround(FE_TONEAREST);

    const float_mode caller = flush_denormals();
    on_every_kernel(uniform(1, 1), still_flushing);
    restore_float_mode(caller);
}

static void a_long_sum_of_equal_terms_keeps_its_bound(void **state) {
    (void)state;
    static float tenths[1 << 18], ones[1 << 18];
    for (size_t i = 0; i < COUNT_OF(tenths); i++) {
        tenths[i] = 0.1F;
        ones[i] = 1;
    }
    const convoy_conv_shape shape = shape_of("1x262144x1x1,k=1,f=1");
    const convoy_conv_options options = {.size = sizeof options, .kernel = "direct"};
    convoy_conv *conv;
    float sum;
    assert_ok(convoy_conv_create(&shape, ones, NULL, &options, &conv));
    void *scratch = malloc(convoy_conv_scratch_bytes(conv) + 1);
    assert_ok(convoy_conv_run(conv, tenths, &sum, scratch));
    assert_true(fabs(sum / 26214.4 - 1) <= DIRECT_ERROR_BOUND);
    free(scratch);
    convoy_conv_destroy(conv);
}

int main(void) {
    unsetenv("CONVOY_ISA");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(relu_of_nan_is_nan),
        cmocka_unit_test(a_long_sum_of_equal_terms_keeps_its_bound),
        cmocka_unit_test(an_infinity_never_becomes_a_number),
        cmocka_unit_test(denormals_count_as_zero),
        cmocka_unit_test(the_callers_mode_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
