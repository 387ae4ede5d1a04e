/* One packing of the weights serves other sizes of image, and bands of rows. */
#include "dispatch/check/random_request.h"
#include "dispatch/conv.h"
#include "tests/kernels/support.h"

#include <math.h>

static void run_on(const convoy_conv *conv, const void *input, const void *residual, void *output) {
    void *scratch = malloc(convoy_conv_scratch_bytes(conv));
    assert_ok(convoy_conv_run_any(conv, input, residual, output, scratch));
    free(scratch);
}

/* Null if the kernel refuses. */
static convoy_conv *create(const struct conv_kernel *kernel, const struct conv_request *request,
                           const struct check_case *check) {
    struct conv_plan plan;
    convoy_conv *conv = NULL;
    if (is_tested(kernel) && !convoy_plan_conv(kernel, request, kernel->isa, &plan)) {
        const struct conv_parameters parameters = parameters_of(&check->random.operands);
        assert_ok(convoy_conv_from_plan(&plan, &parameters, &conv));
    }
    return conv;
}

typedef void trial_fn(const struct conv_kernel *kernel, const struct check_case *check,
                      char *output);

static void try_random_cases(enum element_type type, trial_fn *trial) {
    for (uint64_t seed = 1; seed <= (quick() ? 4 : 26); seed++) {
        const convoy_conv_shape shape = convoy_random_shape(seed);
        struct conv_request request;
        struct check_case check;
        assert_ok(convoy_random_request_of(type, &shape, seed, &request));
        request.problem.prologue.kind = PROLOGUE_NONE; /* the public API has none */
        request.problem.threads = 1;
        assert_ok(convoy_case_prepare(&request, seed, &check));
        void *output = malloc(2 * batch_output_floats(&request.problem) * sizeof(float));
        for (size_t i = 0; i < convoy_kernel_count(); i++) {
            trial(convoy_kernel_at(i), &check, output);
        }
        free(output);
        convoy_case_release(&check);
    }
}

static void compare_with_fresh(const struct conv_kernel *kernel, const struct check_case *check,
                               char *output) {
    const struct conv_problem *problem = &check->request.problem;
    convoy_conv_shape other_shape = problem->shape;
    other_shape.height += 37;
    other_shape.width += 2;
    /* Pointwise kernels refuse padding, which no size of image gives a 1x1 filter. */
    other_shape.pad_left +=
        has_padding(&other_shape) || other_shape.filter_height * other_shape.filter_width > 1;
    struct conv_request other;
    assert_ok(convoy_make_request(&other_shape, &(convoy_conv_options){0}, &other));
    other.problem.epilogue.activation = problem->epilogue.activation;
    if (problem->type == ELEMENT_INT8) {
        assert_ok(convoy_quantize_request(&other, problem->quantized));
    }

    convoy_conv *original = create(kernel, &other, check), *shared;
    convoy_conv *fresh = create(kernel, &check->request, check);
    assert_int_equal(!original, !fresh); /* only the filter may decide that */
    if (!original || !fresh) {
        return;
    }
    assert_ok(convoy_conv_share(original, &check->request, &shared));
    assert_ptr_equal(shared->packed, original->packed);
    convoy_conv_destroy(original);

    const struct conv_operands *operands = &check->random.operands;
    const size_t bytes = batch_output_floats(problem) * element_bytes(problem->type);
    run_on(fresh, operands->input, operands->residual, output);
    run_on(shared, operands->input, operands->residual, output + bytes);
    assert_memory_equal(output, output + bytes, bytes);
    convoy_conv_destroy(fresh);
    convoy_conv_destroy(shared);
}

static void weights_packed_for_another_image_give_the_same_bits(void **state) {
    (void)state;
    try_random_cases(ELEMENT_FLOAT32, compare_with_fresh);
    try_random_cases(ELEMENT_INT8, compare_with_fresh);
}

static void compare_bands(const struct conv_kernel *kernel, const struct check_case *check,
                          char *output) {
    const struct conv_request *whole = &check->request;
    const struct conv_problem *problem = &whole->problem;
    const bool nhwc = problem->input_layout == CONVOY_NHWC && whole->output_layout == CONVOY_NHWC;
    convoy_conv *conv = nhwc ? create(kernel, whole, check) : NULL;
    const struct check_data *data = &check->random;
    const size_t row_values = pooled_width(problem) * problem->output_stride;
    const size_t element = element_bytes(problem->type);
    const char *input = data->operands.input, *residual = data->operands.residual;
    for (size_t row = 0; conv && row < pooled_height(problem); row += 3) {
        const size_t rows = row + 3 < pooled_height(problem) ? 3 : pooled_height(problem) - row;
        struct conv_request request;
        size_t input_row;
        if (!convoy_request_band(whole, row, rows, &request, &input_row)) {
            continue;
        }
        convoy_conv *band;
        assert_ok(convoy_conv_share(conv, &request, &band));
        run_on(band, input + input_row * problem->shape.width * problem->input_stride * element,
               residual ? residual + row * row_values * element : NULL, output);
        for (size_t i = 0; i < rows * row_values; i++) {
            assert_true(
                fabs(output_value(problem, output, i) - data->expected[row * row_values + i]) <=
                kernel->error_bound * data->largest);
        }
        convoy_conv_destroy(band);
    }
    convoy_conv_destroy(conv);
}

static void a_band_gives_its_rows_of_the_whole_output(void **state) {
    (void)state;
    try_random_cases(ELEMENT_FLOAT32, compare_bands);
    try_random_cases(ELEMENT_INT8, compare_bands);
}

static void other_weights_and_other_types_are_refused(void **state) {
    (void)state;
    const convoy_conv_shape shape = shape_of("1x2x4x4,k=2,f=3"),
                            wider = shape_of("1x2x4x4,k=3,f=3");
    const float weights[36] = {0};
    convoy_conv *conv, *shared = NULL;
    struct conv_request request;
    assert_ok(convoy_conv_create(&shape, weights, NULL, NULL, &conv));
    assert_ok(convoy_make_request(&wider, &(convoy_conv_options){0}, &request));
    assert_fails(convoy_conv_share(conv, &request, &shared), CONVOY_INVALID, "another filter");

    request = convoy_conv_request(conv);
    request.problem.type = ELEMENT_INT32;
    char key[FUSION_TEXT_BYTES];
    assert_string_equal(convoy_fusion_text(&request, key), "int32");
    assert_fails(convoy_conv_share(conv, &request, &shared), CONVOY_UNSUPPORTED,
                 "only float32 layers");
    convoy_conv_destroy(conv);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_packed_for_another_image_give_the_same_bits),
        cmocka_unit_test(a_band_gives_its_rows_of_the_whole_output),
        cmocka_unit_test(other_weights_and_other_types_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
