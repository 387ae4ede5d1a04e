/* Intervals and the rules for rounds, on a made-up machine. */
#include "study/rounds.h"
#include "core/random.h"
#include "core/size.h"
#include "tests/measure/fake_clock.h"
#include "tests/support/test.h"

#include <math.h>

static struct fake_clock timer;
static uint64_t chance;
static double slowness; /* wanders, so that neighbouring turns are alike */
static double noise;

static double uniform(void) {
    return (double)(random_bits(&chance) >> 11) * 0x1p-53;
}

static convoy_status work(void *us) {
    slowness = 0.9 * slowness + 4 * noise * uniform();
    const double interruption = uniform() < noise ? 3 : 1;
    timer.now += *(const double *)us * (1 + slowness + noise * uniform()) * interruption;
    return CONVOY_OK;
}

static struct contestant all[4];

static const void *picked;

static bool is_picked(const void *context) {
    return context == picked;
}

/* The first is the baseline. End the race. */
static struct race hold(const double *us, size_t count, size_t rounds) {
    for (size_t i = 0; i < count; i++) {
        all[i] = (struct contestant){.work = work, .context = (void *)&us[i]};
    }
    start_fake_clock(&timer, CONVOY_CLOCK_SYSTEM);
    struct race race = {.contestants = all,
                        .count = count,
                        .most_rounds = 150,
                        .clock = &timer.clock,
                        .shuffled = true,
                        .random_state = chance};
    double done = 0;
    const struct schedule schedule = {.seconds = 10,
                                      .rounds = rounds,
                                      .baseline = all,
                                      .is_picked = is_picked,
                                      .share_done = &done};
    assert_ok(convoy_race_begin(&race));
    assert_ok(convoy_hold_rounds(&race, &schedule));
    assert_true(done > 0 && done <= 1);
    return race;
}

/* The ranks are those of any table of the sign test. */
static void the_interval_lies_between_the_sign_tests_ranks(void **state) {
    (void)state;
    static const size_t ranks[][2] = {{5, 0},  {6, 1},    {8, 1},     {9, 2},
                                      {20, 6}, {100, 40}, {2000, 956}};
    static double ones[2000], rising[2000], spare[2000];
    for (size_t i = 0; i < COUNT_OF(ones); i++) {
        ones[i] = 1;
        rising[i] = (double)i + 1;
    }
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        const double count = (double)ranks[i][0], rank = (double)ranks[i][1];
        const struct ratio ratio = convoy_race_ratio(
            &(struct race){.rounds = ranks[i][0], .spare = spare},
            &(struct contestant){.round_us = ones}, &(struct contestant){.round_us = rising});
        assert_true(ratio.median == (count + 1) / 2);
        assert_true(rank == 0 ? isnan(ratio.low)
                              : ratio.low == rank && ratio.high == count + 1 - rank);
    }
}

static void only_times_of_one_round_are_compared(void **state) {
    (void)state;
    const struct race race = {.rounds = 4, .spare = (double[4]){0}};
    const struct contestant ours = {.round_us = (double[]){10, 40, NAN, 20}};
    const struct contestant theirs = {.round_us = (double[]){30, 120, 999, 200}};
    assert_true(convoy_race_ratio(&race, &ours, &theirs).median == 3); /* not 160 over 20 */
}

static void a_copy_is_covered_and_three_percent_is_told_apart(void **state) {
    (void)state;
    size_t covered = 0, told_apart = 0;
    noise = 0.03;
    for (size_t run = 0; run < 100; run++) {
        chance = run << 32;
        struct race race = hold((double[]){100, 100, 103}, 3, 0);
        const struct ratio copy = convoy_race_ratio(&race, &all[1], all); /* with no allowance */
        covered += copy.low <= 1 && copy.high >= 1;
        told_apart += convoy_study_ratio(&race, &all[2], all).high < 1;
        convoy_race_end(&race);
    }
    assert_in_range(covered, 90, 100);
    assert_in_range(told_apart, 90, 100);
}

static void the_slow_get_fewer_rounds_but_enough(void **state) {
    (void)state;
    noise = 0;
    const double us[] = {1000, 1050, 100, 1e6};
    struct race race = hold(us, 4, 0);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(all[i].turns, race.rounds);
    }
    assert_int_equal(all[3].turns, ROUNDS_FOR_AN_INTERVAL);
    assert_true(convoy_study_ratio(&race, &all[3], all).high < 0.01);
    convoy_race_end(&race);

    race = hold(us, 4, 11);
    assert_int_equal(all[3].turns, 11);
    convoy_race_end(&race);
}

static void a_picked_rival_goes_before_the_others(void **state) {
    (void)state;
    noise = 0;
    const double us[] = {100, 101, 102, 103};
    picked = &us[2];
    struct race race = hold(us, 4, 0);
    picked = NULL;
    assert_true(all[0].turns == race.rounds && all[2].turns == race.rounds);
    assert_true(all[1].turns < race.rounds / 2 && all[3].turns < race.rounds / 2);
    convoy_race_end(&race);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_lies_between_the_sign_tests_ranks),
        cmocka_unit_test(only_times_of_one_round_are_compared),
        cmocka_unit_test(a_copy_is_covered_and_three_percent_is_told_apart),
        cmocka_unit_test(the_slow_get_fewer_rounds_but_enough),
        cmocka_unit_test(a_picked_rival_goes_before_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
