/* A convolution for other images, on weights that are already packed. */
#include "convoy/conv_reshape.h"
#include "tests/dispatch/support.h"

static convoy_conv_shape shape_of(const char *text) {
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse(text, &shape));
    return shape;
}

static void it_outlives_the_original_and_takes_new_options(void **state) {
    (void)state;
    const float weights[] = {1, 10}, bias[] = {-40}, input[] = {1, 2, 3, 4, 5};
    const convoy_conv_shape small = shape_of("1x1x1x2,k=1,f=1x2");
    const convoy_conv_shape large = shape_of("1x1x1x5,k=1,f=1x2");
    const convoy_conv_options clamp = {.size = sizeof clamp, .clamp = true, .clamp_max = 10};
    convoy_conv *first, *second;
    assert_ok(convoy_conv_create(&small, weights, bias, NULL, &first));
    assert_ok(convoy_conv_reshape(first, &large, &clamp, &second));
    assert_ptr_equal(second->packed, first->packed);
    convoy_conv_destroy(first);

    const float expected[] = {0, 0, 3, 10};
    float output[4];
    void *scratch = malloc(convoy_conv_scratch_bytes(second) + 1);
    assert_ok(convoy_conv_run(second, input, output, scratch));
    assert_memory_equal(output, expected, sizeof output);
    free(scratch);
    convoy_conv_destroy(second);
}

static void what_the_weights_cannot_serve_is_refused(void **state) {
    (void)state;
    const convoy_conv_shape wider = shape_of("1x3x8x8,k=2,f=3");
    convoy_conv *conv, *reshaped;
    assert_ok(try_create("1x2x8x8,k=2,f=3", (convoy_conv_options){0}, &conv));
    assert_fails(convoy_conv_reshape(conv, &wider, NULL, &reshaped), CONVOY_INVALID,
                 "another filter");
    assert_null(reshaped);
    assert_fails(convoy_conv_reshape(conv, NULL, NULL, &reshaped), CONVOY_INVALID, "shape is null");
    assert_fails(convoy_conv_reshape(NULL, &wider, NULL, &reshaped), CONVOY_INVALID,
                 "conv is null");
    convoy_conv_destroy(conv);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(it_outlives_the_original_and_takes_new_options),
        CLEAN_TEST(what_the_weights_cannot_serve_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
