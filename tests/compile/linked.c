/* Four compilations of one model, called from one program. */
#include "alone.h"
#include "by_rule.h"
#include "convoy/model.h"
#include "core/float_mode.h"
#include "core/size.h"
#include "features.h"
#include "portable.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    PIXELS = PORTABLE_INPUT_COUNT,
    DIGITS = PORTABLE_OUTPUT_COUNT
};

typedef convoy_status run_fn(const float *input, float *output, void *scratch);

static float picture[PIXELS];

static void run_loaded(convoy_dispatcher_options settings, float *scores) {
    settings.size = sizeof settings;
    convoy_model_options options = {.size = sizeof options};
    convoy_model *model;
    assert_ok(convoy_dispatcher_create(&settings, &options.dispatcher));
    assert_ok(convoy_model_load(MNIST, &options, &model));
    void *scratch = malloc(convoy_model_scratch_bytes(model));
    assert_ok(convoy_model_run(model, (const void *[]){picture}, (void *[]){scores}, scratch));
    free(scratch);
    convoy_model_destroy(model);
    convoy_dispatcher_destroy(options.dispatcher);
}

/* The scratch is dirty, misaligned and exactly as large as the header says. */
static void expect_match(run_fn *run, size_t scratch_bytes, convoy_dispatcher_options settings) {
    float expected[DIGITS], scores[DIGITS];
    run_loaded(settings, expected);
    char *block = memset(malloc(1 + scratch_bytes), 0xFF, 1 + scratch_bytes);
    assert_ok(run(picture, scores, block + 1));
    free(block);
    assert_memory_equal(scores, expected, sizeof scores);
}

static void each_gives_the_runners_very_bits(void **state) {
    (void)state;
    expect_match(portable_run, PORTABLE_SCRATCH_BYTES,
                 (convoy_dispatcher_options){.isa = "generic"});
    expect_match(features_run, FEATURES_SCRATCH_BYTES,
                 (convoy_dispatcher_options){.isa = "generic", .kernel = "im2col", .threads = 2});
}

/* In an emulator, this program may be on a lesser CPU than the one that built it. */
static void the_default_target_runs_or_says_why_not(void **state) {
    (void)state;
    static char scratch[BY_RULE_SCRATCH_BYTES];
    float scores[DIGITS] = {42};
    const convoy_status status = by_rule_run(picture, scores, scratch);
    if (status != CONVOY_OK && getenv("CONVOY_TEST_EMULATOR")) {
        assert_fails(status, CONVOY_UNSUPPORTED, "which this CPU lacks");
        assert_true(scores[0] == 42);
    } else {
        expect_match(by_rule_run, sizeof scratch, (convoy_dispatcher_options){0});
    }
}

static convoy_status run_alone(const float *input, float *output, void *scratch) {
    return (convoy_status)alone_run(input, output, scratch);
}

static void standalone_code_behaves_alike(void **state) {
    (void)state;
    static char scratch[ALONE_SCRATCH_BYTES];
    float scores[DIGITS] = {42};
    assert_int_equal(alone_run(NULL, scores, scratch), ALONE_NULL_BUFFER);
    assert_int_equal(alone_run(picture, NULL, scratch), ALONE_NULL_BUFFER);
    assert_int_equal(alone_run(picture, scores, NULL), ALONE_NULL_BUFFER);
    if (alone_run(picture, scores, scratch) == ALONE_UNSUPPORTED_CPU &&
        getenv("CONVOY_TEST_EMULATOR")) {
        assert_true(scores[0] == 42);
    } else {
        expect_match(run_alone, sizeof scratch, (convoy_dispatcher_options){.kernel = "naive"});
    }
    assert_int_equal(read_float_mode() & FLUSH_DENORMALS_BITS, 0);
}

static void a_null_buffer_is_named(void **state) {
    (void)state;
    static char scratch[PORTABLE_SCRATCH_BYTES];
    float scores[DIGITS];
    assert_fails(portable_run(NULL, scores, scratch), CONVOY_INVALID, "portable_run: input is");
    assert_fails(portable_run(picture, NULL, scratch), CONVOY_INVALID, "output is null");
    assert_fails(portable_run(picture, scores, NULL), CONVOY_INVALID, "scratch is null");
}

static void the_callers_denormals_come_back(void **state) {
    (void)state;
    static char scratch[PORTABLE_SCRATCH_BYTES];
    float scores[DIGITS];
    assert_ok(portable_run(picture, scores, scratch));
    assert_int_equal(read_float_mode() & FLUSH_DENORMALS_BITS, 0);
}

struct caller {
    pthread_t thread;
    const float *expected;
    size_t matches;
    char scratch[PORTABLE_SCRATCH_BYTES];
};

enum {
    ROUNDS = 20
};

static void *call_repeatedly(void *context) {
    struct caller *caller = context;
    for (size_t round = 0; round < ROUNDS; round++) {
        float scores[DIGITS] = {0};
        portable_run(picture, scores, caller->scratch);
        for (size_t i = 0; i < DIGITS; i++) {
            caller->matches += scores[i] == caller->expected[i];
        }
    }
    return NULL;
}

static void eight_threads_call_at_once(void **state) {
    (void)state;
    static struct caller callers[8];
    static float expected[DIGITS];
    run_loaded((convoy_dispatcher_options){.isa = "generic"}, expected);
    for (struct caller *caller = callers; caller < callers + COUNT_OF(callers); caller++) {
        caller->expected = expected;
        assert_int_equal(pthread_create(&caller->thread, NULL, call_repeatedly, caller), 0);
    }
    for (struct caller *caller = callers; caller < callers + COUNT_OF(callers); caller++) {
        assert_int_equal(pthread_join(caller->thread, NULL), 0);
        assert_int_equal(caller->matches, ROUNDS * DIGITS);
    }
}

int main(void) {
    static const char *const settings[] = {"CONVOY_KERNEL", "CONVOY_ISA", "CONVOY_THREADS",
                                           "CONVOY_TUNING"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        unsetenv(settings[i]);
    }
    for (size_t i = 0; i < PIXELS; i++) {
        picture[i] = (float)(i * 37 % 101) / 100;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gives_the_runners_very_bits),
        cmocka_unit_test(the_default_target_runs_or_says_why_not),
        cmocka_unit_test(standalone_code_behaves_alike),
        cmocka_unit_test(a_null_buffer_is_named),
        cmocka_unit_test(the_callers_denormals_come_back),
        cmocka_unit_test(eight_threads_call_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
