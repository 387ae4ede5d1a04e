/* How much the tuner races: crops, shares of a model's time, repeated layers and cold weights. */
#include "dispatch/tuning/budget.h"
#include "core/size.h"
#include "dispatch/check/layer_shape.h"
#include "dispatch/check/random_request.h"
#include "dispatch/tuning/crop.h"
#include "dispatch/tuning/session.h"
#include "tests/dispatch/support.h"

#include <math.h>

#define SHAPE "1x8x14x14,k=16,f=3"

static const struct layer_size size_of_shape = {
    .inputs = 1568, .weights = 1152, .outputs = 2304, .depth = 72};

static struct conv_request request_of(const char *text) {
    convoy_conv_shape shape;
    struct conv_request request;
    assert_ok(convoy_conv_shape_parse(text, &shape));
    assert_ok(convoy_make_request(&shape, &(convoy_conv_options){0}, &request));
    return request;
}

static void a_crop_takes_images_then_rows_then_columns(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"1000x8x40x40,k=8,f=1", "10x8x40x40,"},   {"1x8x2160x3840,k=8,f=1", "1x8x24x3840,"},
        {"1x8x24x9600,k=8,f=1", "1x8x12x240,"},    {"1x8x1x480000,k=8,f=1x3", "1x8x1x4802,"},
        {"1x512x28x28,k=512,f=3", "1x512x28x28,"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct conv_request whole = request_of(rows[i][0]);
        const struct conv_problem crop = convoy_crop(&whole.problem, 0.01);
        char text[CONVOY_SHAPE_TEXT_BYTES];
        assert_contains(convoy_conv_shape_format(&crop.shape, text), rows[i][1]);
    }
}

static void every_crop_is_a_valid_convolution(void **state) {
    (void)state;
    size_t cropped = 0;
    for (uint64_t i = 0; i < 5000; i++) {
        const uint64_t seed = seed_in_class((enum size_class)(i % SIZE_CLASS_COUNT), i);
        const convoy_conv_shape shape = convoy_shape_of_seed(seed);
        struct conv_request whole, valid;
        assert_ok(convoy_random_request(&shape, seed, &whole));
        const struct conv_problem crop = convoy_crop(&whole.problem, 1 / (double)(1 + i % 100));
        const convoy_conv_options pool = {.pool_height = crop.pool_height,
                                          .pool_width = crop.pool_width};
        assert_ok(convoy_make_request(&crop.shape, &pool, &valid));
        assert_int_equal(valid.problem.out_height, crop.out_height);
        assert_int_equal(valid.problem.out_width, crop.out_width);
        cropped += cropped_fraction(&crop, &whole.problem) < 1;
    }
    assert_true(cropped > 1000);
}

/* What a first use would spend by the estimates, if all kernels were as good as each other. */
static double planned_us(const char *shape, double cycles, const struct workload *workload) {
    const struct conv_request request = request_of(shape);
    const struct layer layer = {
        .dispatcher = &(convoy_dispatcher){.measure = CONVOY_MEASURE_UNKNOWN}, .request = &request};
    struct candidate candidates[10];
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        candidates[i] = (struct candidate){convoy_kernel_named("im2col_generic"), cycles};
    }
    struct race_terms terms;
    const size_t count =
        convoy_budget_race(&layer, workload, candidates, COUNT_OF(candidates), &terms);
    const double fraction = cropped_fraction(&terms.request.problem, &request.problem);
    return (double)(count * (1 + terms.least_rounds)) * fraction * cycles / 3500;
}

static void first_use_keeps_to_its_budget(void **state) {
    (void)state;
    const struct workload alone = {0};
    assert_in_range(planned_us("1x16x2160x3840,k=16,f=3", 1e9, &alone), 50000, 250000);
    assert_in_range(planned_us("1x512x28x28,k=512,f=3", 7e7, &alone), 160000, 290000);
    /* No crop helps here, and not even two kernels could run a few times. */
    assert_int_equal(planned_us("1x2048x28x28,k=2048,f=3", 1e9, &alone), 0);
}

static void layers_of_one_size_count_once(void **state) {
    (void)state;
    const struct conv_request request = request_of(SHAPE);
    struct workload workload = {0};
    convoy_workload_add(&workload, size_of_shape);
    convoy_workload_add(&workload, size_of_shape);
    assert_float_equal(convoy_workload_share(&workload, &request.problem), 1, 1e-6);
    assert_int_equal(workload.weight_bytes, 2 * size_of_shape.weights * sizeof(float));

    struct layer_size other = size_of_shape;
    other.inputs++;
    convoy_workload_add(&workload, other);
    assert_float_equal(convoy_workload_share(&workload, &request.problem), 0.5, 1e-3);
}

static size_t races_logged(void) {
    size_t count = 0;
    for (const char *next = logged; (next = strstr(next, "raced on")); next++) {
        count++;
    }
    return count;
}

/* Creates the layer twice, in a model that also has the `other` layer. Returns the last origin. */
static enum choice_origin create_twice(convoy_measure_mode measure, struct layer_size other) {
    convoy_dispatcher *dispatcher = open_logging((convoy_dispatcher_options){
        .measure = measure, .isa = "generic", .tuning_file = "tuning", .verbose = true});
    struct tuning_session session = {0};
    convoy_workload_add(&session.workload, size_of_shape);
    convoy_workload_add(&session.workload, other);
    dispatcher->session = &session;
    const struct chosen first = choose_for(SHAPE, (convoy_conv_options){.dispatcher = dispatcher});
    const struct chosen second = choose_for(SHAPE, (convoy_conv_options){.dispatcher = dispatcher});
    assert_ptr_equal(first.kernel, second.kernel);
    convoy_session_release(&session);
    convoy_dispatcher_destroy(dispatcher);
    return second.origin;
}

static void identical_layers_race_once(void **state) {
    (void)state;
    assert_int_equal(create_twice(CONVOY_MEASURE_UNKNOWN, size_of_shape), CHOSEN_FROM_FILE);
    assert_int_equal(races_logged(), 1);
    assert_int_equal(create_twice(CONVOY_MEASURE_ALWAYS, size_of_shape), CHOSEN_BY_MEASURING);
    assert_int_equal(races_logged(), 1);
}

static void a_tiny_share_of_a_model_is_not_raced(void **state) {
    (void)state;
    create_twice(CONVOY_MEASURE_UNKNOWN, (struct layer_size){.outputs = 1000000, .depth = 1000});
    assert_int_equal(races_logged(), 0);
    assert_contains(logged, "a race would not pay");
}

static void cold_winners_have_keys_of_their_own(void **state) {
    (void)state;
    const struct layer_size heavy = {.weights = request_of(SHAPE).problem.caches.last_level / 4};
    create_twice(CONVOY_MEASURE_ALWAYS, heavy);
    assert_contains(logged, "with cold weights");
    assert_contains(read_text("tuning"), " plain+cold any ");
    assert_int_equal(create_twice(CONVOY_MEASURE_NEVER, heavy), CHOSEN_FROM_FILE);
    assert_int_equal(create_twice(CONVOY_MEASURE_NEVER, size_of_shape), CHOSEN_BY_RULE);
}

static void weights_in_8_bits_take_a_quarter_of_the_cache(void **state) {
    (void)state;
    const struct caches caches = {.last_level = 1 << 20};
    struct workload floats = {0}, bytes = {0};
    convoy_workload_add(&floats, (struct layer_size){.weights = 1 << 18});
    convoy_workload_add(&bytes, (struct layer_size){.weights = 1 << 18, .type = ELEMENT_INT8});
    assert_true(weights_are_cold(&floats, caches));
    assert_false(weights_are_cold(&bytes, caches));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crop_takes_images_then_rows_then_columns),
        cmocka_unit_test(every_crop_is_a_valid_convolution),
        cmocka_unit_test(first_use_keeps_to_its_budget),
        cmocka_unit_test(layers_of_one_size_count_once),
        FOLDER_TEST(identical_layers_race_once),
        FOLDER_TEST(a_tiny_share_of_a_model_is_not_raced),
        FOLDER_TEST(cold_winners_have_keys_of_their_own),
        CLEAN_TEST(weights_in_8_bits_take_a_quarter_of_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
