/* The public call for one 8-bit convolution. Expected values are worked out by hand. */
#include "convoy/conv_int8.h"

#include "convoy/conv_reshape.h"
#include "tests/dispatch/support.h"

#include <math.h>

#define BYTES(...) ((const uint8_t[]){__VA_ARGS__})
#define SIGNED(...) ((const int8_t[]){__VA_ARGS__})

static const float one = 1;
static const convoy_conv_quantization unit = {.size = sizeof unit,
                                              .input_type = CONVOY_UINT8,
                                              .weight_type = CONVOY_INT8,
                                              .output_type = CONVOY_UINT8,
                                              .input_scale = 1,
                                              .output_scale = 1,
                                              .weight_scales = &one,
                                              .weight_scale_count = 1};

struct layer_given {
    const char *shape;
    const void *weights;
    const int32_t *bias;
    convoy_conv_quantization quantization;
    convoy_conv_options options;
};

static convoy_conv_shape shape_of(const char *text) {
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse(text, &shape));
    return shape;
}

static convoy_status create(struct layer_given layer, convoy_conv **conv) {
    const convoy_conv_shape shape = shape_of(layer.shape);
    layer.options.size = sizeof layer.options;
    return convoy_conv_create_int8(&shape, layer.weights, layer.bias, &layer.quantization,
                                   &layer.options, conv);
}

static void expect_run(const convoy_conv *conv, const void *input, const void *expected,
                       size_t count) {
    assert_int_equal(batch_output_floats(&conv->plan.whole), count);
    void *output = malloc(count), *scratch = malloc(convoy_conv_scratch_bytes(conv) + 1);
    assert_ok(convoy_conv_run_int8(conv, input, output, scratch));
    assert_memory_equal(output, expected, count);
    free(output);
    free(scratch);
}

/* On the rule's choice, and on every kernel that takes the layer. */
static void expect_on_all(struct layer_given layer, const void *input, const void *expected,
                          size_t count) {
    for (size_t i = 0; i <= convoy_kernel_count(); i++) {
        layer.options.kernel = i == 0 ? NULL : convoy_kernel_at(i - 1)->name;
        convoy_conv *conv;
        const convoy_status status = create(layer, &conv);
        if (i == 0 || status != CONVOY_UNSUPPORTED) {
            assert_ok(status);
            assert_contains(convoy_conv_kernel(conv), "int8");
            expect_run(conv, input, expected, count);
            convoy_conv_destroy(conv);
        }
    }
}

#define expect_output(layer, input, expected)                                                      \
    expect_on_all(layer, input, expected, sizeof(expected))

static void padding_holds_the_zero_point(void **state) {
    (void)state;
    struct layer_given layer = {"1x1x2x2,k=1,f=3,p=1", SIGNED(1, 2, 3, 4, 5, 6, 7, 8, 9),
                                (const int32_t[]){-7}, .quantization = unit};
    layer.quantization.input_zero_point = 100;
    layer.quantization.output_zero_point = 50;
    /* The inputs stand for 1, 2, -1 and 3. The first sum is 5 + 12 - 8 + 27 - 7. */
    expect_output(layer, BYTES(101, 102, 99, 103), BYTES(79, 74, 64, 59));
}

static void ties_go_to_even_before_the_zero_point_is_added(void **state) {
    (void)state;
    struct layer_given layer = {"1x1x1x6,k=1,f=1", SIGNED(1), .quantization = unit};
    layer.quantization.input_zero_point = 10;
    layer.quantization.output_scale = 2;
    layer.quantization.output_zero_point = 101;
    /* -2.5, -1.5, -0.5, 0.5, 1.5 and 2.5 steps. */
    expect_output(layer, BYTES(5, 7, 9, 11, 13, 15), BYTES(99, 99, 101, 101, 103, 103));
}

static void each_channel_has_its_scale_and_zero_point(void **state) {
    (void)state;
    struct layer_given layer = {"1x2x1x2,k=2,f=1", BYTES(255, 0, 0, 255), .quantization = unit};
    layer.quantization.weight_type = CONVOY_UINT8;
    layer.quantization.weight_scales = (const float[]){0.125F, 0.25F};
    layer.quantization.weight_zero_points = (const int32_t[]){0, 255};
    layer.quantization.weight_scale_count = layer.quantization.weight_zero_point_count = 2;
    layer.quantization.input_scale = 0.5F;
    layer.quantization.output_zero_point = 128;
    /* The weights stand for 255, 0 and -255, 0: so 510 / 16 and -510 / 8, and then both saturate.
     */
    expect_output(layer, BYTES(2, 9, 200, 9), BYTES(160, 64, 255, 0));
}

static void images_may_be_signed_and_planar(void **state) {
    (void)state;
    struct layer_given layer = {"1x2x1x3,k=2,f=1", SIGNED(1, 1, 1, -1), .quantization = unit};
    layer.quantization.input_type = layer.quantization.output_type = CONVOY_INT8;
    layer.quantization.input_zero_point = -28;
    layer.quantization.output_zero_point = -3;
    layer.options.input_layout = layer.options.output_layout = CONVOY_NCHW;
    /* The planes stand for -100, 28, 155 and -72, 30, 1. The outputs are their sum and difference.
     */
    expect_output(layer, SIGNED(-128, 0, 127, -100, 2, -27), SIGNED(-128, 55, 127, -31, -5, 127));
}

static struct layer_given clamped_and_pooled(void) {
    static const int8_t weight = 1;
    struct layer_given layer = {"1x1x1x6,k=1,f=1", &weight, .quantization = unit};
    layer.quantization.input_zero_point = 100;
    layer.quantization.output_scale = 0.25F;
    layer.quantization.output_zero_point = 40;
    layer.options = (convoy_conv_options){
        .size = sizeof layer.options, .clamp = true, .clamp_max = 6, .pool_width = 2};
    return layer;
}

static void a_clamp_is_in_real_units(void **state) {
    (void)state;
    struct layer_given layer = clamped_and_pooled();
    expect_output(layer, BYTES(95, 98, 103, 101, 100, 120), BYTES(40, 52, 64));
    layer.options.clamp_min = -1.1F;
    layer.options.clamp_max = INFINITY;
    expect_output(layer, BYTES(95, 98, 103, 101, 100, 120), BYTES(36, 52, 120));
}

static void a_reshape_keeps_the_numbers_and_the_clamp(void **state) {
    (void)state;
    struct layer_given layer = clamped_and_pooled();
    const convoy_conv_shape shape = shape_of("2x1x1x2,k=1,f=1");
    convoy_conv *conv, *reshaped, *again;
    assert_ok(create(layer, &conv));
    layer.options.pool_width = 1;
    assert_ok(convoy_conv_reshape(conv, &shape, &layer.options, &reshaped));
    convoy_conv_destroy(conv);
    expect_run(reshaped, BYTES(95, 101, 102, 120), BYTES(40, 44, 48, 64), 4);

    assert_fails(convoy_conv_reshape(reshaped, &shape, NULL, &again), CONVOY_UNSUPPORTED,
                 "keeps the clamp that it was created with, from 0 to 6");
    layer.options.residual = true;
    assert_fails(convoy_conv_reshape(reshaped, &shape, &layer.options, &again), CONVOY_UNSUPPORTED,
                 "a residual");
    convoy_conv_destroy(reshaped);
}

static struct layer_given plain(void) {
    static const int8_t weights[2 * 2 * 9];
    return (struct layer_given){"1x2x4x4,k=2,f=3", weights, .quantization = unit};
}

static void the_two_run_calls_are_not_mixed_up(void **state) {
    (void)state;
    float input[32] = {0}, output[8];
    convoy_conv *bytes, *floats;
    assert_ok(create(plain(), &bytes));
    assert_ok(try_create(plain().shape, (convoy_conv_options){0}, &floats));
    assert_fails(convoy_conv_run(bytes, input, output, input), CONVOY_INVALID,
                 "is int8, so run it with convoy_conv_run_int8");
    assert_fails(convoy_conv_run_residual(bytes, input, input, output, input), CONVOY_INVALID,
                 "is int8");
    assert_fails(convoy_conv_run_int8(floats, input, output, input), CONVOY_INVALID,
                 "convoy_conv_run_int8: the convolution is float32");
    assert_fails(convoy_conv_run_int8(bytes, NULL, output, input), CONVOY_INVALID, "input is null");
    assert_fails(convoy_conv_run_int8(NULL, input, output, input), CONVOY_INVALID, "conv is null");
    convoy_conv_destroy(bytes);
    convoy_conv_destroy(floats);
}

#define expect_refusal(change, status, message)                                                    \
    do {                                                                                           \
        struct layer_given layer = plain();                                                        \
        convoy_conv *conv = (convoy_conv *)&layer;                                                 \
        change;                                                                                    \
        assert_fails(create(layer, &conv), status, message);                                       \
        assert_null(conv);                                                                         \
    } while (0)

#define expect_invalid(change, message)                                                            \
    expect_refusal(layer.quantization.change, CONVOY_INVALID, message)

static void each_bad_number_is_named(void **state) {
    (void)state;
    const float scales[] = {1, NAN}, huge = 1e30F;
    const int32_t zero_points[] = {127, 128};
    expect_invalid(input_scale = 0, "the input scale is 0");
    expect_invalid(input_scale = INFINITY, "the input scale is inf");
    expect_invalid(output_scale = -0.5F, "the output scale is -0.5");
    expect_invalid(weight_scales = scales; layer.quantization.weight_scale_count = 2,
                                           "output channel 1: the weight scale is nan");
    expect_invalid(weight_scales = &huge;
                   layer.quantization.output_scale = 1e-10F, "1 * 1e+30 / 1e-10, overflows");
    expect_invalid(input_zero_point = -1,
                   "the input zero point is -1, outside its type's 0 to 255");
    expect_invalid(output_zero_point = 256, "the output zero point is 256");
    expect_invalid(
        weight_zero_points = zero_points;
        layer.quantization.weight_zero_point_count = 2,
        "output channel 1: the weight zero point is 128, outside its type's -128 to 127");
}

static void each_bad_description_is_named(void **state) {
    (void)state;
    expect_invalid(weight_zero_points = &(int32_t){0}, "weight_zero_point_count is 0");
    expect_invalid(weight_zero_point_count = 1, "weight_zero_points is null");
    expect_invalid(weight_scale_count = 3,
                   "weight_scale_count is 3, but must be 1 or the 2 output");
    expect_invalid(weight_scales = NULL, "weight_scales is null");
    expect_invalid(output_type = CONVOY_FLOAT32, "output_type is 1");
    expect_invalid(size = 0, "convoy_conv_quantization");
    expect_invalid(input_scale = 0; layer.options.name = "stem", "stem: the input scale");
    expect_refusal(layer.weights = NULL, CONVOY_INVALID, "weights is null");
    expect_refusal(layer.options.clamp = true;
                   layer.options.clamp_min = NAN, CONVOY_INVALID, "not a range");
}

static void what_is_not_offered_is_refused(void **state) {
    (void)state;
    expect_refusal(layer.options.residual = true, CONVOY_UNSUPPORTED, "a residual");
    expect_refusal(layer.options.activation = CONVOY_ACTIVATION_SWISH, CONVOY_UNSUPPORTED,
                   "an activation");
    expect_refusal(layer.options.kernel = "im2col", CONVOY_UNSUPPORTED,
                   "im2col refuses it: it takes only float32 layers");
    convoy_conv *conv;
    assert_fails(
        try_create(plain().shape, (convoy_conv_options){.kernel = "naive_int8_generic"}, &conv),
        CONVOY_UNSUPPORTED, "it takes only int8 layers");
}

/* What the log then holds is left to the caller. */
static enum choice_origin origin_with(convoy_dispatcher_options settings, const char *shape) {
    struct layer_given layer = plain();
    convoy_conv *conv;
    layer.shape = shape;
    layer.options.dispatcher = open_logging(settings);
    assert_ok(create(layer, &conv));
    assert_int_equal(conv->plan.kernel->type, ELEMENT_INT8);
    const enum choice_origin origin = conv->choice.origin;
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(layer.options.dispatcher);
    return origin;
}

static void a_forced_kernel_of_the_wrong_type_falls_back(void **state) {
    (void)state;
    setenv("CONVOY_KERNEL", "im2col_generic", 1);
    assert_int_equal(origin_with((convoy_dispatcher_options){0}, plain().shape), CHOSEN_BY_RULE);
    assert_contains(logged, "the forced im2col_generic refuses it: it takes only float32 layers");

    /* In a family of both types, the reason is that of a kernel for this one. */
    setenv("CONVOY_KERNEL", "winograd", 1);
    origin_with((convoy_dispatcher_options){0}, "1x2x4x4,k=2,f=2");
    assert_contains(logged, "falling back");
    assert_null(strstr(logged, "float32"));
}

static void the_tuner_remembers_each_type_apart(void **state) {
    (void)state;
    const convoy_dispatcher_options measuring = {.measure = CONVOY_MEASURE_ALWAYS,
                                                 .tuning_file = "tuning.txt"};
    const convoy_dispatcher_options recalling = {.tuning_file = "tuning.txt"};
    const char *shape = plain().shape;
    assert_int_equal(origin_with(measuring, shape), CHOSEN_BY_MEASURING);
    assert_contains(read_text("tuning.txt"), " int8 any ");
    assert_int_equal(origin_with(recalling, shape), CHOSEN_FROM_FILE);
    assert_int_equal(choose_with(recalling, shape, (convoy_conv_options){0}).origin,
                     CHOSEN_BY_RULE);
    assert_string_equal(logged, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(padding_holds_the_zero_point),
        CLEAN_TEST(ties_go_to_even_before_the_zero_point_is_added),
        CLEAN_TEST(each_channel_has_its_scale_and_zero_point),
        CLEAN_TEST(images_may_be_signed_and_planar),
        CLEAN_TEST(a_clamp_is_in_real_units),
        CLEAN_TEST(a_reshape_keeps_the_numbers_and_the_clamp),
        CLEAN_TEST(the_two_run_calls_are_not_mixed_up),
        CLEAN_TEST(each_bad_number_is_named),
        CLEAN_TEST(each_bad_description_is_named),
        CLEAN_TEST(what_is_not_offered_is_refused),
        CLEAN_TEST(a_forced_kernel_of_the_wrong_type_falls_back),
        FOLDER_TEST(the_tuner_remembers_each_type_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
