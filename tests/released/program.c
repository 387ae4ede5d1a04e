/* A program built on the released declarations, linked to today's libraries. */
#include "tests/released/convoy-0.1.0.h"

#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A copy that ends at an unreadable page, so that reading a later release's field crashes. */
static void *at_page_end(const void *options, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, options, size);
}

#define OPTIONS(type, ...)                                                                         \
    ((type *)at_page_end(&(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))

static void count_warning(void *count, convoy_log_level level, const char *message) {
    *(int *)count += level == CONVOY_LOG_WARNING && *message;
}

static void a_fused_convolution_runs(void **state) {
    (void)state;
    int warnings = 0;
    convoy_dispatcher *dispatcher;
    assert_ok(convoy_dispatcher_create(OPTIONS(convoy_dispatcher_options, .kernel = "winograd",
                                               .isa = "generic", .threads = 1, .tuning_file = "off",
                                               .log = count_warning, .log_context = &warnings),
                                       &dispatcher));
    assert_string_equal(convoy_dispatcher_isa(dispatcher), "generic");
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse("1x1x2x4,k=2,f=1", &shape));
    convoy_conv *conv;
    assert_ok(convoy_conv_create(
        &shape, (float[]){2, -1}, (float[]){1, 2},
        OPTIONS(convoy_conv_options, .dispatcher = dispatcher, .output_layout = CONVOY_NCHW,
                .clamp = true, .clamp_min = 0, .clamp_max = 15, .pool_height = 2, .pool_width = 2),
        &conv));
    assert_int_equal(warnings, 1); /* Winograd takes no 1x1 filter */
    float output[4];
    void *scratch = malloc(convoy_conv_scratch_bytes(conv) + 1);
    assert_ok(convoy_conv_run(conv, (float[]){1, 2, 3, 4, 5, 6, 7, 8}, output, scratch));
    assert_memory_equal(output, ((float[]){13, 15, 1, 0}), sizeof output);
    free(scratch);
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(dispatcher);
}

static void a_plugin_runs(void **state) {
    (void)state;
    assert_ok(convoy_plugin_load(PLUGIN));
    const convoy_conv_shape shape = {.batch = 2,
                                     .channels = 1,
                                     .height = 1,
                                     .width = 2,
                                     .out_channels = 1,
                                     .filter_height = 1,
                                     .filter_width = 1};
    convoy_conv *conv;
    assert_ok(convoy_conv_create(
        &shape, (float[]){3}, (float[]){1},
        OPTIONS(convoy_conv_options, .kernel = "released_scaling", .residual = true), &conv));
    assert_string_equal(convoy_conv_kernel(conv), "released_scaling");
    float output[4];
    void *scratch = malloc(convoy_conv_scratch_bytes(conv) + 1);
    assert_ok(convoy_conv_run_residual(conv, (float[]){1, 2, 3, 4}, (float[]){10, 20, 30, 40},
                                       output, scratch));
    assert_memory_equal(output, ((float[]){14, 27, 40, 53}), sizeof output);
    free(scratch);
    convoy_conv_destroy(conv);
}

static void *allocate(void *count, size_t bytes, size_t alignment) {
    ++*(int *)count;
    return aligned_alloc(alignment, bytes);
}

static void release(void *count, void *memory) {
    --*(int *)count;
    free(memory);
}

static void a_model_runs_on_the_programs_memory(void **state) {
    (void)state;
    static int blocks;
    assert_ok(convoy_set_allocator(
        OPTIONS(convoy_allocator, .allocate = allocate, .release = release, .context = &blocks)));
    const convoy_tensor input = {.rank = 4, .dims = (size_t[]){1, 1, 28, 28}};
    convoy_model *model;
    assert_ok(convoy_model_load(
        MNIST, OPTIONS(convoy_model_options, .inputs = &input, .input_count = 1), &model));
    assert_true(blocks > 0);
    assert_int_equal(convoy_model_output(model, 0)->dims[1], 10);
    uint64_t flops = 0;
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        flops += convoy_model_layer(model, i)->conv ? convoy_model_layer(model, i)->flops : 0;
    }
    assert_int_equal(flops, 313600 + 1254400);

    float seven[28][28] = {{0}}, scores[10];
    for (int i = 0; i < 16; i++) {
        seven[6][6 + i] = seven[7][6 + i] = seven[8 + i][20 - i / 2] = seven[8 + i][19 - i / 2] = 1;
    }
    void *scratch = malloc(convoy_model_scratch_bytes(model));
    assert_ok(convoy_model_run(model, (const void *[]){seven}, (void *[]){scores}, scratch));
    for (int digit = 0; digit < 10; digit++) {
        assert_true(digit == 7 || scores[digit] < scores[7]);
    }
    free(scratch);
    convoy_model_destroy(model);
    assert_int_equal(blocks, 0);
    assert_ok(convoy_set_allocator(NULL));
}

static convoy_status count_five(void *context) {
    (void)context;
    convoy_count_add(5);
    return CONVOY_OK;
}

static void work_is_timed_and_counted(void **state) {
    (void)state;
    convoy_count_scope scope;
    convoy_timing timing;
    convoy_count_begin(&scope);
    const convoy_clock *clock = at_page_end(convoy_clock_system(), sizeof *clock);
    ((convoy_clock *)clock)->size = sizeof *clock;
    assert_ok(convoy_time(
        count_five, NULL,
        OPTIONS(convoy_timing_options, .clock = clock, .warmup = 1, .iterations = 3, .batch = 2),
        &timing));
    assert_ok(convoy_count_end(&scope));
    assert_int_equal(timing.per_call.count, 3);
    assert_int_equal(scope.operations, 5 * (1 + 3 * 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fused_convolution_runs),
        cmocka_unit_test(a_plugin_runs),
        cmocka_unit_test(a_model_runs_on_the_programs_memory),
        cmocka_unit_test(work_is_timed_and_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
