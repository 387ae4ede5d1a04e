/* convoy_study, through its public header. */
#include "convoy/study.h"
#include "core/openmp.h"
#include "core/size.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"
#include "tests/dispatch/pointwise.h"
#include "tests/support/allocator.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define POINTWISE "1x3x4x4,k=2,f=1"
#define STRINGS(field, count, ...)                                                                 \
    .field = (const char *[]){__VA_ARGS__}, .count = COUNT_OF(((const char *[]){__VA_ARGS__}))
#define LAYERS(...) STRINGS(layers, layer_count, __VA_ARGS__)
#define KERNELS(...) STRINGS(kernels, kernel_count, __VA_ARGS__)

static struct kept_row {
    convoy_study_row row; /* kernels' names are static, but its other text is gone */
    char text[1024];
} rows[256];
static size_t row_count;
static char warnings[1024];

static convoy_status keep(void *context, const convoy_study_row *row) {
    (void)context;
    assert_true(row_count < COUNT_OF(rows));
    rows[row_count].row = *row;
    snprintf(rows[row_count++].text, sizeof rows->text, "%s|%s|%s|%s%s%s", row->layer, row->shape,
             row->fusion, row->same_as ? row->same_as : "", row->detail ? row->detail : "",
             row->failure ? row->failure : "");
    return CONVOY_OK;
}

static void keep_warning(void *context, convoy_log_level level, const char *message) {
    (void)context, (void)level;
    snprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), "%s\n", message);
}

static convoy_status study_under(convoy_dispatcher_options conditions,
                                 convoy_study_options options) {
    conditions.size = sizeof conditions;
    conditions.log = keep_warning;
    row_count = 0;
    warnings[0] = '\0';
    convoy_status status = convoy_dispatcher_create(&conditions, &options.dispatcher);
    if (status == CONVOY_OK) {
        options.size = sizeof options;
        options.row = keep;
        options.rounds = options.rounds ? options.rounds : 6;
        options.turn_us = 0.001;
        status = convoy_study(&options);
    }
    convoy_dispatcher_destroy(options.dispatcher);
    return status;
}

#define STUDY(...) study_under((convoy_dispatcher_options){0}, (convoy_study_options){__VA_ARGS__})

static const struct kept_row *row_of(const char *kernel) {
    for (size_t i = 0; i < row_count; i++) {
        if (strcmp(rows[i].row.kernel, kernel) == 0) {
            return &rows[i];
        }
    }
    fail_msg("%s has no row", kernel);
    return rows;
}

static void every_kernel_that_takes_a_layer_has_a_full_row(void **state) {
    (void)state;
    assert_ok(STUDY(LAYERS("2x4x6x6,k=8,f=3,p=1,residual,relu,prelu")));
    convoy_conv_shape shape;
    struct conv_request request;
    assert_ok(convoy_conv_shape_parse("2x4x6x6,k=8,f=3,p=1", &shape));
    assert_ok(convoy_make_request(&shape, &(convoy_conv_options){0}, &request));
    size_t takers = 0;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct conv_plan plan;
        if (can_run(convoy_cpu_isas(), kernel) &&
            !convoy_plan_conv(kernel, &request, ISA_GENERIC, &plan)) {
            const convoy_study_row *row = &row_of(kernel->name)->row;
            assert_true(!row->failure && row->error > 0 && row->error < kernel->error_bound);
            assert_true(row->ratio_low <= row->ratio && row->ratio <= row->ratio_high);
            assert_float_equal(row->gflops * row->median_us * 1000, 2 * 2 * 36 * 8 * 36, 1);
            assert_true(row->peak_share > 0 && row->executed > 0 && row->pack_us >= 0);
            assert_true(row->packed_bytes > plan.packed_bytes &&
                        row->rounds == 6); /* with slopes */
            takers++;
        }
    }
    assert_int_equal(row_count, takers);
    for (size_t i = 1; i < row_count; i++) {
        assert_true(rows[i].row.ratio <= rows[i - 1].row.ratio);
    }
    assert_true(row_of(rows->row.baseline)->row.ratio == 1);
    assert_contains(rows->text, ",g=1,residual,relu,prelu|residual,relu,prelu|");
}

static void only_the_kernels_that_were_asked_for_run(void **state) {
    (void)state;
    assert_ok(STUDY(LAYERS(POINTWISE), KERNELS("IM2COL_generic, winograd_2x2_3x3_generic", "na*")));
    assert_int_equal(row_count, 2);
    assert_string_equal(row_of("naive_generic")->row.baseline, "im2col_generic");
    assert_contains(warnings, "winograd_2x2_3x3_generic refuses");

    const convoy_dispatcher_options forced = {.kernel = "im2col", .isa = "generic", .threads = 2};
    assert_ok(study_under(forced, (convoy_study_options){LAYERS(POINTWISE), .baseline = "naive",
                                                         .cold = CONVOY_COLD_ALL}));
    assert_int_equal(row_count, 2);
    const convoy_study_row *row = &row_of("im2col_generic")->row;
    assert_string_equal(row->baseline, "naive_generic");
    assert_int_equal(row->threads, convoy_has_threads() ? 2 : 1);
    assert_string_equal(row->cold, "all");

    assert_ok(STUDY(LAYERS(POINTWISE), KERNELS("naive"), .baseline = "winograd_2x2_3x3_generic"));
    assert_true(!rows->row.baseline && isnan(rows->row.ratio) && rows->row.median_us > 0);
    const convoy_study_options inexact = {LAYERS("1x4x6x6,k=8,f=3"), KERNELS("winograd")};
    assert_fails(
        study_under((convoy_dispatcher_options){.accuracy = CONVOY_ACCURACY_STRICT}, inexact),
        CONVOY_UNSUPPORTED, "none of those kernels");
}

static void a_model_gives_its_convolutions_with_their_fusion(void **state) {
    (void)state;
    assert_ok(STUDY(LAYERS(BUILTIN_MODEL), KERNELS("im2col_generic"), .rounds = 1));
    assert_int_equal(row_count, 2);
    assert_string_equal(rows[0].text,
                        "Convolution28|1x1x28x28,k=8,f=5x5,s=1,p=2,d=1,g=1,relu,pool=2x2|"
                        "relu,pool=2x2|");
    assert_true(rows[1].row.layer_index == 1 && rows[1].row.numbers.channels == 8);
}

static void bad_options_are_refused_before_anything_runs(void **state) {
    (void)state;
    assert_fails(STUDY(LAYERS(POINTWISE, "1x1x1x1,k=0,f=1")), CONVOY_INVALID, "k=0");
    assert_fails(STUDY(LAYERS(POINTWISE), KERNELS("nave")), CONVOY_INVALID, "valid names: naive");
    assert_fails(STUDY(LAYERS(POINTWISE), .baseline = "oneDNN"), CONVOY_UNSUPPORTED,
                 "scripts/compare");
    assert_fails(STUDY(LAYERS(POINTWISE), .peer = "none.so"), CONVOY_IO_ERROR, "none.so");
    assert_fails(STUDY(LAYERS(POINTWISE), .seconds = NAN), CONVOY_INVALID, "nan seconds");
    assert_fails(STUDY(LAYERS(POINTWISE), .rounds = 2001), CONVOY_INVALID, "2001");
    assert_fails(STUDY(LAYERS(POINTWISE, NULL)), CONVOY_INVALID, "layers[1] is null");
    assert_fails(STUDY(.rounds = 1), CONVOY_INVALID, "at least one layer");
    assert_fails(convoy_study(NULL), CONVOY_INVALID, "a function for its rows");
    assert_int_equal(row_count, 0);
}

static convoy_status stop_half_way(void *context, double done) {
    (void)context;
    return done < 0.5 ? CONVOY_OK : CONVOY_IO_ERROR;
}

static void the_caller_can_stop_it(void **state) {
    (void)state;
    assert_int_equal(
        STUDY(LAYERS("1x{1..10}x4x4,k=2,f=1"), KERNELS("naive"), .progress = stop_half_way),
        CONVOY_IO_ERROR);
    assert_in_range(row_count, 4, 5);
}

static void a_peer_races_in_its_fastest_right_setup(void **state) {
    (void)state;
    assert_ok(
        STUDY(LAYERS("1x1x8x8,k=1,f=1", POINTWISE), KERNELS("fake*,naive"), .peer = FAKE_PEER));
    assert_int_equal(row_count, 4);
    assert_contains(row_of("fake")->text, "|setup 3");
    assert_contains(row_of("fake_first")->text, "|setup 0");
    assert_true(row_of("fake")->row.median_us > 0 && isnan(row_of("fake")->row.executed));
    assert_contains(warnings, "fake refuses: it has one channel");
}

static convoy_status small_study(void *context) {
    (void)context;
    return STUDY(LAYERS("1x1x{2,3}x2,k=1,f=1"), KERNELS("naive,fake_first"), .peer = FAKE_PEER,
                 .rounds = 1);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(small_study, NULL);
}

/* As if its worker had to wait for a core. */
static void crowded_pool(void *pool, size_t count, convoy_task_fn *task, void *context) {
    (void)pool;
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    for (size_t i = 0; i < count; i++) {
        task(context, i);
    }
}

static void threads_that_wait_for_cores_cost_one_warning(void **state) {
    (void)state;
    const convoy_study_options options = {LAYERS(POINTWISE, POINTWISE), KERNELS("naive")};
    convoy_dispatcher_options conditions = {.threads = 2, .parallel_for = crowded_pool};
    assert_ok(study_under(conditions, options));
    assert_contains(warnings, "waiting for cores");
    assert_string_equal(strchr(warnings, '\n'), "\n");
    conditions.threads = 1;
    assert_ok(study_under(conditions, options));
    assert_string_equal(warnings, "");
}

/* The last call of each plugin, and whether both always got the same buffers. */
static const void *last_buffers[4];
static bool buffers_moved;

static void run_right(const convoy_kernel_problem *problem, const void *packed, const float *input,
                      float *output, void *scratch) {
    const void *buffers[] = {packed, input, output, scratch};
    buffers_moved |= last_buffers[0] && memcmp(buffers, last_buffers, sizeof buffers) != 0;
    memcpy(last_buffers, buffers, sizeof buffers);
    const convoy_conv_shape *shape = &problem->shape;
    for (size_t i = 0; i < shape->height * shape->width * shape->out_channels; i++) {
        output[i] =
            one_output(shape, packed, input, i / shape->out_channels, i % shape->out_channels);
    }
}

static void run_wrong(const convoy_kernel_problem *problem, const void *packed, const float *input,
                      float *output, void *scratch) {
    run_right(problem, packed, input, output, scratch);
    output[0] += 0.01F;
}

static void register_plugin(const char *name,
                            void (*run_image)(const convoy_kernel_problem *, const void *,
                                              const float *, float *, void *)) {
    assert_ok(convoy_kernel_register(&(convoy_kernel){.size = sizeof(convoy_kernel),
                                                      .name = name,
                                                      .refuses = refuses,
                                                      .packed_bytes = packed_bytes,
                                                      .scratch_bytes = scratch_bytes,
                                                      .pack = pack,
                                                      .run = run_image}));
}

static void plugins_share_their_buffers_and_a_wrong_one_gets_no_time(void **state) {
    (void)state;
    register_plugin("wrong", run_wrong);
    register_plugin("right", run_right);
    register_plugin("twin", run_right);
    assert_ok(STUDY(LAYERS(POINTWISE), KERNELS("plugin")));
    assert_true(last_buffers[0] && !buffers_moved);
    assert_int_equal(row_of("twin")->row.packed_bytes, sizeof(float) * 2 * (1 + 3));
    assert_string_equal(row_of("twin")->row.baseline, "right");
    const struct kept_row *wrong = row_of("wrong");
    assert_ptr_equal(wrong, &rows[2]);
    assert_true(isnan(wrong->row.median_us) && isnan(wrong->row.ratio) && wrong->row.error > 1e-3);
    assert_contains(wrong->text, "channel 0: got");
}

static void run_until_tired(const convoy_kernel_problem *problem, const void *packed,
                            const float *input, float *output, void *scratch) {
    static size_t calls;
    if (calls++ < 50) {
        run_right(problem, packed, input, output, scratch);
    }
}

static void a_plugin_that_goes_wrong_in_the_race_gets_no_time(void **state) {
    (void)state;
    register_plugin("tiring", run_until_tired);
    assert_ok(STUDY(LAYERS(POINTWISE), KERNELS("tiring,naive"), .rounds = 50));
    assert_true(isnan(row_of("tiring")->row.median_us));
    assert_contains(row_of("tiring")->text, "though its first call was right");
    const convoy_study_row *other = &row_of("naive_generic")->row;
    assert_true(other->median_us > 0 && !other->baseline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_that_takes_a_layer_has_a_full_row),
        cmocka_unit_test(only_the_kernels_that_were_asked_for_run),
        cmocka_unit_test(a_model_gives_its_convolutions_with_their_fusion),
        cmocka_unit_test(bad_options_are_refused_before_anything_runs),
        cmocka_unit_test(the_caller_can_stop_it),
        cmocka_unit_test(a_peer_races_in_its_fastest_right_setup),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_that_wait_for_cores_cost_one_warning),
        cmocka_unit_test(plugins_share_their_buffers_and_a_wrong_one_gets_no_time),
        cmocka_unit_test(a_plugin_that_goes_wrong_in_the_race_gets_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
