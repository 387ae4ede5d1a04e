/* A run on several threads starts none and allocates nothing, whoever's threads they are. */
#include "core/openmp.h"
#include "tests/model/trial.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Its layers are worth all the threads, three of them, two of them and one. */
#define UNEVEN_LAYERS                                                                              \
    "input x 1x8x32x32:~; Conv x 32x8x5x5:~ -> a pads=[2,2,2,2]; Conv a 4x32x1x1:~ -> b;"          \
    "Conv b 32x4x3x3:~ -> c; MaxPool c -> d kernel_shape=[3,3]; Conv d 8x32x2x2:~ -> e;"           \
    "Conv e 64x8x3x3:~ -> f; Tanh f -> g; Conv g 4x64x1x1:~ -> y strides=[4,4]; output y"

static atomic_size_t threads_started, allocations;

/* These stand in for the C library's functions, for OpenMP's calls too. Sanitizers have their own.
 */
#ifndef CONVOY_SANITIZED
// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes) {
    allocations++;
    return __libc_malloc(bytes);
}

void *memalign(size_t alignment, size_t bytes) {
    allocations++;
    return __libc_memalign(alignment, bytes);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
    __typeof__(pthread_create) *real;
    void *symbol = dlsym(RTLD_NEXT, "pthread_create");
    memcpy(&real, &symbol, sizeof real);
    threads_started++;
    return real(thread, attributes, start, argument);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
#endif

static convoy_model *load_with(const struct text_model *text, convoy_dispatcher_options settings) {
    convoy_dispatcher *dispatcher;
    convoy_model *model;
    settings.size = sizeof settings;
    settings.kernel =
        "im2col_generic"; /* the same kernels, so the same bits, at any thread count */
    assert_ok(convoy_dispatcher_create(&settings, &dispatcher));
    const convoy_model_options options = {.size = sizeof options, .dispatcher = dispatcher};
    assert_ok(convoy_model_load_memory(text->file.data, text->file.size, &options, &model));
    convoy_dispatcher_destroy(dispatcher);
    return model;
}

static void later_runs_start_no_thread_and_allocate_nothing(void **state) {
    (void)state;
    if (!convoy_has_threads()) {
        skip();
    }
    struct text_model text = text_model(UNEVEN_LAYERS);
    for (size_t threads = 4; threads <= 8; threads += 4) {
        convoy_model *model = load_with(&text, (convoy_dispatcher_options){.threads = threads});
        const size_t before_first_run = threads_started;
        struct tensors outputs = run_model(model, &text.inputs);
        assert_true(threads_started > before_first_run);

        void *scratch = malloc(convoy_model_scratch_bytes(model));
        void *output = (void *)outputs.at[0].data;
        const size_t started = threads_started, allocated = allocations;
        for (size_t run = 0; run < 3; run++) {
            assert_ok(convoy_model_run(model, &text.inputs.at[0].data, &output, scratch));
        }
        assert_int_equal(threads_started, started);
        assert_int_equal(allocations, allocated);
        free(scratch);
        release_outputs(&outputs);
        convoy_model_destroy(model);
    }
    release_text_model(&text);
}

struct pool {
    size_t loops, most_tasks;
};

/* Backwards, since tasks may run in any order. */
static void own_parallel_for(void *context, size_t count, convoy_task_fn *task,
                             void *task_context) {
    struct pool *pool = context;
    pool->loops++;
    pool->most_tasks = count > pool->most_tasks ? count : pool->most_tasks;
    while (count-- > 0) {
        task(task_context, count);
    }
}

static void the_callers_pool_replaces_openmp(void **state) {
    (void)state;
    struct text_model text = text_model(UNEVEN_LAYERS);
    struct pool pool = {0};
    convoy_model *alone = load_with(&text, (convoy_dispatcher_options){.threads = 1});
    convoy_model *pooled = load_with(
        &text, (convoy_dispatcher_options){
                   .threads = 9, .parallel_for = own_parallel_for, .parallel_for_context = &pool});
    const size_t started = threads_started;
    struct tensors expected = run_model(alone, &text.inputs);
    struct tensors got = run_model(pooled, &text.inputs);
    assert_int_equal(threads_started, started);
    assert_true(pool.loops >= 3);
    assert_int_equal(pool.most_tasks, 9);
    assert_memory_equal(got.at[0].data, expected.at[0].data,
                        element_count(&got.at[0]) * sizeof(float));
    release_outputs(&expected);
    release_outputs(&got);
    convoy_model_destroy(alone);
    convoy_model_destroy(pooled);
    release_text_model(&text);
}

static void tuning_runs_on_the_pool(void **state) {
    (void)state;
    struct text_model text = text_model("input x 1x8x32x32:~; Conv x 32x8x5x5:~ -> y; output y");
    struct pool pool = {0};
    const convoy_dispatcher_options settings = {.size = sizeof settings,
                                                .threads = 11,
                                                .tuning_file = "off",
                                                .measure = CONVOY_MEASURE_ALWAYS,
                                                .parallel_for = own_parallel_for,
                                                .parallel_for_context = &pool};
    convoy_model_options options = {.size = sizeof options};
    convoy_model *model;
    const size_t started = threads_started;
    assert_ok(convoy_dispatcher_create(&settings, &options.dispatcher));
    assert_ok(convoy_model_load_memory(text.file.data, text.file.size, &options, &model));
    assert_true(pool.loops > 0);
    assert_int_equal(threads_started, started);
    convoy_model_destroy(model);
    convoy_dispatcher_destroy(options.dispatcher);
    release_text_model(&text);
}

static void a_convolution_of_constants_is_folded_on_the_pool(void **state) {
    (void)state;
    struct text_model text = text_model("Conv 1x8x32x32:~ 32x8x5x5:~ -> y; output y");
    struct pool pool = {0};
    convoy_model_destroy(load_with(
        &text, (convoy_dispatcher_options){
                   .threads = 2, .parallel_for = own_parallel_for, .parallel_for_context = &pool}));
    assert_true(pool.loops > 0);
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_runs_start_no_thread_and_allocate_nothing),
        cmocka_unit_test(the_callers_pool_replaces_openmp),
        cmocka_unit_test(tuning_runs_on_the_pool),
        cmocka_unit_test(a_convolution_of_constants_is_folded_on_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
