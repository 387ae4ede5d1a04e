#include "measure/race.h"
#include "tests/measure/fake_clock.h"
#include "tests/support/test.h"

#include <math.h>

/* Time passes only when a scripted contestant works or is prepared. */
static struct fake_clock timer;
static char turns[4096];

struct script {
    char letter;
    double us;
    size_t calls, interrupted_call, evictions;
};

static convoy_status work(void *context) {
    struct script *script = context;
    timer.now += script->us + (++script->calls == script->interrupted_call ? 5000 : 0);
    return CONVOY_OK;
}

static convoy_status sign_in(void *context) {
    turns[strlen(turns)] = ((struct script *)context)->letter;
    timer.now += 777;
    return CONVOY_OK;
}

static convoy_status evict(void *context) {
    ((struct script *)context)->evictions++;
    timer.now += 333;
    return CONVOY_OK;
}

static struct contestant scripted(struct script *script) {
    return (struct contestant){.work = work, .before_turn = sign_in, .context = script};
}

static void hold(struct race *race) {
    memset(turns, 0, sizeof turns);
    start_fake_clock(&timer, CONVOY_CLOCK_SYSTEM);
    race->clock = &timer.clock;
    assert_ok(convoy_race_begin(race));
    while (race->rounds < race->most_rounds) {
        assert_ok(convoy_race_round(race));
    }
}

static void rounds_go_back_and_forth_past_those_who_rest(void **state) {
    (void)state;
    struct script a = {.letter = 'a', .us = 10}, b = {.letter = 'b', .us = 30};
    struct contestant all[] = {scripted(&a), {.resting = true}, scripted(&b)};
    struct race race = {.contestants = all, .count = 3, .most_rounds = 3, .turn_us = 100};
    hold(&race);
    assert_string_equal(turns, "abbaab");
    assert_float_equal(convoy_race_times(&race, &all[0]).median_us, 10, 1e-3);
    assert_float_equal(convoy_race_times(&race, &all[2]).median_us, 30, 1e-3);
    assert_int_equal(convoy_race_times(&race, &all[1]).count, 0);
    convoy_race_end(&race);
}

static void shuffled_rounds_use_every_order_alike(void **state) {
    (void)state;
    struct script scripts[] = {{.letter = 'a'}, {.letter = 'b'}, {.letter = 'c'}};
    struct contestant all[] = {scripted(scripts), scripted(scripts + 1), scripted(scripts + 2)};
    struct race race = {.contestants = all, .count = 3, .most_rounds = 600, .shuffled = true};
    hold(&race);
    static const char *const orders[] = {"abc", "acb", "bac", "bca", "cab", "cba"};
    for (size_t i = 0; i < 6; i++) {
        size_t count = 0;
        for (size_t round = 0; round < race.rounds; round++) {
            count += strncmp(turns + 3 * round, orders[i], 3) == 0;
        }
        assert_in_range(count, 70, 130);
    }
    convoy_race_end(&race);
}

static void an_interruption_is_never_a_short_calls_turn(void **state) {
    (void)state;
    for (size_t call = 1; call < 8; call++) {
        struct script script = {.letter = 'a', .us = 600, .interrupted_call = call};
        struct contestant only = scripted(&script);
        only.best_us = script.us;
        struct race race = {.contestants = &only,
                            .count = 1,
                            .most_rounds = 2,
                            .turn_us = 1000,
                            .warm_below_us = INFINITY};
        hold(&race);
        assert_float_equal(convoy_race_times(&race, &only).max_us, 600, 1e-3);
        convoy_race_end(&race);
    }
}

static void each_call_is_prepared_outside_its_time(void **state) {
    (void)state;
    struct script script = {.letter = 'a', .us = 2};
    struct contestant only = scripted(&script);
    only.before_call = evict;
    struct race race = {
        .contestants = &only, .count = 1, .most_rounds = 2, .sample_us = 25, .turn_us = 100};
    hold(&race);
    assert_true(script.calls > 10);
    assert_int_equal(script.evictions, script.calls);
    assert_float_equal(convoy_race_times(&race, &only).median_us, 2, 1e-3);
    convoy_race_end(&race);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_go_back_and_forth_past_those_who_rest),
        cmocka_unit_test(shuffled_rounds_use_every_order_alike),
        cmocka_unit_test(an_interruption_is_never_a_short_calls_turn),
        cmocka_unit_test(each_call_is_prepared_outside_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
