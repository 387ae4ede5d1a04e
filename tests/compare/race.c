#include "bench/compare/race.h"
#include "tests/measure/fake_clock.h"
#include "tests/support/test.h"

#include <math.h>

enum {
    ROUNDS = 3
};

/* Time passes only when a scripted contestant works. */
static struct fake_clock timer;
static char turns[16];

struct script {
    char letter;
    double cost[ROUNDS];
    const struct contestant *contestant;
    size_t rounds_begun;
};

static convoy_status follow_script(void *context) {
    struct script *script = context;
    const size_t round = script->contestant->rounds;
    if (script->rounds_begun == round) {
        script->rounds_begun++;
        turns[strlen(turns)] = script->letter;
    }
    timer.now += script->cost[round];
    return CONVOY_OK;
}

static void rivals_alternate_and_are_compared_round_by_round(void **state) {
    (void)state;
    struct contestant all[3] = {{.work = follow_script}, {0}, {.work = follow_script}};
    struct script ours = {'a', {10, 40, 20}, &all[0], 0},
                  theirs = {'b', {30, 120, 200}, &all[2], 0};
    all[0].context = &ours;
    all[2].context = &theirs;
    start_fake_clock(&timer, CONVOY_CLOCK_SYSTEM);
    const struct race_rules rules = {.rounds = ROUNDS, .turn_us = 100, .clock = &timer.clock};
    assert_ok(run_race(&rules, all, 3));

    assert_string_equal(turns, "abbaab");
    assert_true(median_us(&all[0]) == 20);
    assert_true(median_us(&all[2]) == 120);
    assert_true(speedup(&all[0], &all[2]) == 3); /* the ratio of the medians would be 6 */
    assert_true(isnan(median_us(&all[1])));
    assert_true(isnan(speedup(&all[0], &all[1])));
}

static void only_outputs_within_the_tolerance_agree(void **state) {
    (void)state;
    const float peers[] = {100, 1, INFINITY};
    assert_ok(check_agreement((float[]){100, 1.009f, INFINITY}, peers, 3, "them"));
    assert_fails(check_agreement((float[]){100, 1.011f, INFINITY}, peers, 3, "them"),
                 CONVOY_INVALID, "value 1 is 1.011, but them gives 1");
    assert_fails(check_agreement((float[]){NAN}, peers, 1, "them"), CONVOY_INVALID, "value 0");
    assert_fails(check_agreement(peers, (float[]){NAN}, 1, "them"), CONVOY_INVALID, "value 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rivals_alternate_and_are_compared_round_by_round),
        cmocka_unit_test(only_outputs_within_the_tolerance_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
