/* The tuner, on made-up kernels that only move a made-up clock. */
#include "dispatch/tuning/race.h"
#include "core/size.h"
#include "dispatch/tuning/crop.h"
#include "kernels/plain_packing.h"
#include "tests/dispatch/support.h"
#include "tests/measure/fake_clock.h"

#include <math.h>

#define SHAPE "1x2x4x4,k=2,f=3"

struct fake {
    double us;
    size_t runs;
    const void *last_weights;
    size_t warm_runs; /* on the same weights as the run before */
    struct conv_kernel kernel;
};

static struct fake_clock timer;
static double (*slowness)(double now_us);

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return NULL;
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    return (struct conv_needs){sizeof(void *), 0, problem->shape.batch, 1, 1};
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_ALL;
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)problem;
    (void)packed;
    *(const void **)plan = self->variant;
}

static void run(const void *plan, const struct operands *operands, size_t first, size_t end) {
    struct fake *fake = *(struct fake *const *)plan;
    fake->warm_runs += operands->inputs[CONV_PACKED] == fake->last_weights;
    fake->last_weights = operands->inputs[CONV_PACKED];
    fake->runs++;
    timer.now += fake->us * (double)(end - first) * (slowness ? slowness(timer.now) : 1);
}

static struct timed_kernel entrants[4];

/* Returns the winner's index. The layer has no weights, so no kernel can pack any. */
static size_t race_on_terms(const char *shape_text, struct race_terms terms, struct fake *fakes,
                            size_t count) {
    convoy_conv_shape shape;
    struct conv_request request;
    assert_ok(convoy_conv_shape_parse(shape_text, &shape));
    assert_ok(convoy_make_request(&shape, &(convoy_conv_options){0}, &request));
    for (size_t i = 0; i < count; i++) {
        fakes[i].kernel = (struct conv_kernel){.variant = &fakes[i],
                                               .refuses = refuses,
                                               .extras = extras,
                                               .packed_bytes = packed_bytes,
                                               .pack = pack,
                                               .needs = needs,
                                               .plan = write_plan,
                                               .run = run};
        entrants[i].kernel = &fakes[i].kernel;
    }
    start_fake_clock(&timer, CONVOY_CLOCK_SYSTEM);
    timer.now = 0;
    const struct layer layer = {.dispatcher = &(convoy_dispatcher){.clock = &timer.clock},
                                .request = &request};
    const struct conv_kernel *winner;
    struct race_buffers buffers = {0};
    terms.request = request;
    terms.request.problem = convoy_crop_batch(&request.problem, 1e-5);
    assert_ok(convoy_race(&layer, &terms, &buffers, entrants, count, &winner));
    convoy_race_buffers_release(&buffers);
    slowness = NULL;
    return (size_t)((const struct fake *)winner->variant - fakes);
}

static const struct race_terms thorough = {.least_rounds = 5, .budget_us = INFINITY};

static size_t race(const char *shape_text, struct fake *fakes, size_t count) {
    return race_on_terms(shape_text, thorough, fakes, count);
}

static void the_fastest_wins_and_times_are_per_run(void **state) {
    (void)state;
    struct fake fakes[] = {{.us = 1.2}, {.us = 1}, {.us = 900}};
    assert_int_equal(race(SHAPE, fakes, COUNT_OF(fakes)), 1);
    for (size_t i = 0; i < COUNT_OF(fakes); i++) {
        assert_float_equal(entrants[i].median_us, fakes[i].us, 0.01);
    }
}

static double drift_period_us;

/* From full speed to 50% slower and back, starting at either end. */
static double drifting(double us) {
    return 1.25 + copysign(0.25, drift_period_us) * cos(us / drift_period_us);
}

static void drift_cannot_choose(void **state) {
    (void)state;
    const double periods[] = {2000, -2000, 5000, -5000, 20000, -20000};
    for (size_t i = 0; i < COUNT_OF(periods) * 3; i++) {
        struct fake fakes[] = {{.us = 55}, {.us = 55}, {.us = 55}};
        fakes[i % 3].us = 50;
        drift_period_us = periods[i / 3];
        slowness = drifting;
        assert_int_equal(race(SHAPE, fakes, COUNT_OF(fakes)), i % 3);
    }
}

static double hiccup_at_us;

static double one_hiccup(double us) {
    const bool due = us >= hiccup_at_us;
    hiccup_at_us = due ? INFINITY : hiccup_at_us;
    return due ? 9 : 1;
}

static void one_interruption_cannot_choose(void **state) {
    (void)state;
    for (size_t moment = 0; moment < 40; moment++) {
        struct fake fakes[] = {{.us = 1100}, {.us = 1000}};
        hiccup_at_us = 1000.0 * (double)moment;
        slowness = one_hiccup;
        assert_int_equal(race(SHAPE, fakes, COUNT_OF(fakes)), 1);
    }
}

static void one_interruption_is_not_a_losers_time(void **state) {
    (void)state;
    for (size_t moment = 0; moment < 40; moment++) {
        struct fake fakes[] = {{.us = 20}, {.us = 100}};
        hiccup_at_us = 20.0 * (double)moment;
        slowness = one_hiccup;
        assert_int_equal(race(SHAPE, fakes, COUNT_OF(fakes)), 0);
        assert_float_equal(entrants[1].median_us, 100, 0.01);
    }
}

static void the_hopeless_leave_early(void **state) {
    (void)state;
    struct fake fakes[] = {{.us = 1000}, {.us = 1050}, {.us = 1500}, {.us = 100000}};
    assert_int_equal(race(SHAPE, fakes, COUNT_OF(fakes)), 0);
    assert_int_equal(fakes[3].runs, 1);
    assert_true(fakes[2].runs < fakes[1].runs);
}

static double slow_after_the_start(double us) {
    return us > 12000 ? 4 : 1;
}

static void a_later_slowdown_does_not_favour_who_left(void **state) {
    (void)state;
    struct fake fakes[] = {{.us = 1000}, {.us = 2500}, {.us = 1100}};
    slowness = slow_after_the_start;
    assert_int_equal(race(SHAPE, fakes, COUNT_OF(fakes)), 0);
    assert_float_equal(entrants[1].median_us / entrants[0].median_us, 2.5, 0.01);
}

static void a_huge_batch_is_raced_on_a_part(void **state) {
    (void)state;
    struct fake fake = {.us = 10};
    race("1000000x64x32x32,k=64,f=3", &fake, 1);
    assert_float_equal(entrants[0].median_us, 1e7, 1e3);
    assert_true(timer.now < 1e5);
}

static void the_favourite_loses_only_by_a_margin(void **state) {
    (void)state;
    const struct race_terms quick = {.least_rounds = 3, .budget_us = 7000, .favours_first = true};
    assert_int_equal(race_on_terms(SHAPE, quick, (struct fake[]){{.us = 1000}, {.us = 960}}, 2), 0);
    assert_float_equal(timer.now, 4 * 1960, 1); /* a warm-up and three rounds */
    assert_int_equal(race_on_terms(SHAPE, quick, (struct fake[]){{.us = 1000}, {.us = 920}}, 2), 1);
    assert_int_equal(race(SHAPE, (struct fake[]){{.us = 1000}, {.us = 990}}, 2), 1);
}

static void a_race_ends_when_its_estimates_prove_far_too_low(void **state) {
    (void)state;
    struct fake fakes[] = {{.us = 50000}, {.us = 50000}};
    race_on_terms(SHAPE, (struct race_terms){.least_rounds = 3, .budget_us = 7000}, fakes, 2);
    assert_int_equal(fakes[0].runs, 2);
}

static void cold_weights_move_on_every_run(void **state) {
    (void)state;
    struct fake warm = {.us = 10}, cold = {.us = 10};
    struct race_terms terms = thorough;
    race_on_terms(SHAPE, terms, &warm, 1);
    assert_int_equal(warm.warm_runs, warm.runs - 1);
    terms.cold_bytes = 2000;
    race_on_terms(SHAPE, terms, &cold, 1);
    assert_true(cold.runs > 15);
    assert_int_equal(cold.warm_runs, 0);
}

/* The real kernels. Estimates alone decide which of them are timed. */
static unsigned families_timed(const char *shape, const char *forced) {
    convoy_dispatcher *dispatcher = open_logging(
        (convoy_dispatcher_options){.kernel = forced, .measure = CONVOY_MEASURE_ALWAYS});
    convoy_conv *conv;
    assert_ok(try_create(shape, (convoy_conv_options){.dispatcher = dispatcher}, &conv));
    unsigned families = 0;
    for (size_t i = 0; i < conv->choice.candidate_count; i++) {
        const struct timed_kernel *candidate = &conv->choice.candidates[i];
        families |= 1U << candidate->kernel->family;
        assert_true(candidate->median_us > 0 &&
                    (i == 0 || candidate[-1].median_us <= candidate->median_us));
    }
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(dispatcher);
    return families;
}

static void small_layers_show_every_family_and_large_ones_skip_naive(void **state) {
    (void)state;
    assert_int_equal(families_timed("1x8x14x14,k=16,f=5,p=2", NULL), (1U << FAMILY_FFT) - 1);
    assert_int_equal(families_timed("1x8x8x8,k=8,f=5", "winograd"), 1U << FAMILY_WINOGRAD);
    assert_int_equal(families_timed(SHAPE, "naive_generic"), 1U << FAMILY_NAIVE);
    assert_int_equal(families_timed("1x64x14x14,k=128,f=1,p=3", NULL) & 1U << FAMILY_NAIVE, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_wins_and_times_are_per_run),
        cmocka_unit_test(drift_cannot_choose),
        cmocka_unit_test(one_interruption_cannot_choose),
        cmocka_unit_test(one_interruption_is_not_a_losers_time),
        cmocka_unit_test(the_hopeless_leave_early),
        cmocka_unit_test(a_later_slowdown_does_not_favour_who_left),
        cmocka_unit_test(a_huge_batch_is_raced_on_a_part),
        cmocka_unit_test(the_favourite_loses_only_by_a_margin),
        cmocka_unit_test(a_race_ends_when_its_estimates_prove_far_too_low),
        cmocka_unit_test(cold_weights_move_on_every_run),
        CLEAN_TEST(small_layers_show_every_family_and_large_ones_skip_naive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
