/* The public way to time a model's layers. */
#include "convoy/model_profile.h"
#include "tests/model/trial.h"

#include <stdlib.h>

#define TWO_LAYERS "input x 1x1x6x6:~; Conv x 1x1x3x3:~ -> a; Softmax a -> y; output y"

struct rounds {
    size_t seen, stop_at;
};

static convoy_status count_round(void *context, size_t done, size_t total) {
    struct rounds *rounds = context;
    assert_int_equal(done, rounds->seen++);
    assert_int_equal(total, 5);
    return done == rounds->stop_at ? CONVOY_IO_ERROR : CONVOY_OK;
}

static convoy_status profile_five_rounds(const convoy_model *model, struct rounds *rounds,
                                         convoy_profile **profile) {
    const float input[36] = {0};
    float output[16];
    void *scratch = malloc(convoy_model_scratch_bytes(model) + 1);
    const convoy_profile_options options = {
        .size = sizeof options, .rounds = 5, .progress = count_round, .context = rounds};
    const convoy_status status = convoy_model_profile(
        model, (const void *[]){input}, (void *[]){output}, scratch, &options, profile);
    free(scratch);
    return status;
}

static void each_layer_gets_a_sample_in_each_round(void **state) {
    (void)state;
    struct text_model text = text_model(TWO_LAYERS);
    convoy_model *model;
    convoy_profile *profile;
    struct rounds rounds = {.stop_at = SIZE_MAX};
    assert_ok(load_text_model(&text, NULL, &model));
    assert_ok(profile_five_rounds(model, &rounds, &profile));
    assert_int_equal(rounds.seen, 5);
    assert_int_equal(convoy_profile_whole(profile)->count, 5);
    const size_t count = convoy_profile_layer_count(profile);
    assert_int_equal(count, convoy_model_layer_count(model));
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(convoy_profile_layer(profile, i)->layer, convoy_model_layer(model, i));
        assert_int_equal(convoy_profile_layer(profile, i)->time.count, 5);
    }
    assert_true(convoy_profile_layer(profile, 0)->executed > 0);
    assert_null(convoy_profile_layer(profile, count));
    convoy_profile_destroy(profile);
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void a_failure_stops_it_and_leaves_nothing(void **state) {
    (void)state;
    struct text_model text = text_model(TWO_LAYERS);
    convoy_model *model;
    convoy_profile *profile;
    struct rounds rounds = {.stop_at = 2};
    assert_ok(load_text_model(&text, NULL, &model));
    assert_int_equal(profile_five_rounds(model, &rounds, &profile), CONVOY_IO_ERROR);
    assert_int_equal(rounds.seen, 3);
    assert_null(profile);
    assert_fails(convoy_model_profile(model, NULL, NULL, NULL, NULL, &profile), CONVOY_INVALID,
                 "the input \"x\" is null");
    assert_fails(convoy_model_profile(NULL, NULL, NULL, NULL, NULL, &profile), CONVOY_INVALID,
                 "model is null");
    convoy_model_destroy(model);
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layer_gets_a_sample_in_each_round),
        cmocka_unit_test(a_failure_stops_it_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
