/* One layer of a study: enter the kernels, check them, race them, and write their rows. */
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/kernel_list.h"
#include "measure/limits.h"
#include "study/counters.h"
#include "study/rounds.h"
#include "study/stage.h"
#include "study/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAT_ROUNDS = 9 /* among the peer's setups */
};

#define SAMPLE_US 25.0           /* long beside the clock's own cost, short beside a time slice */
#define NEEDS_WARMING_US 20000.0 /* a longer call hardly notices what ran before it */

struct layer_race {
    struct stage stage;
    struct entrant *entrants;
    size_t count;
    struct contestant *contestants; /* room for every entrant, and the FMA probe */
};

/* A refusal leaves no entrant behind. */
static convoy_status enter(struct layer_race *layer, const struct invitation *invitation,
                           size_t setup) {
    struct entrant *entrant = &layer->entrants[layer->count];
    *entrant = (struct entrant){.stage = &layer->stage,
                                .invitation = invitation,
                                .estimate = INFINITY,
                                .row.kernel = invitation->name};
    for (size_t i = 0; convoy_study_field_at(i); i++) {
        const convoy_study_field *field = convoy_study_field_at(i);
        if (field->type == CONVOY_FIELD_NUMBER) {
            memcpy((char *)&entrant->row + field->offset, &(double){NAN}, sizeof(double));
        }
    }
    const convoy_status status = invitation->kernel ? convoy_plan_kernel_entrant(entrant)
                                                    : convoy_plan_peer_entrant(entrant, setup);
    if (status == CONVOY_OK) {
        layer->count++;
    } else {
        convoy_release_entrant(entrant);
    }
    return status;
}

static convoy_status answer(struct layer_race *layer, const struct invitation *invitation) {
    struct study *study = layer->stage.study;
    const size_t before = layer->count;
    TRY(convoy_study_report(study));
    for (size_t setup = 0; setup == 0 || setup < invitation->peer_setups; setup++) {
        const convoy_status status = enter(layer, invitation, setup);
        TRY(status == CONVOY_UNSUPPORTED ? CONVOY_OK : status);
    }
    if (layer->count == before) {
        convoy_log(&study->options.dispatcher->log,
                   invitation->named ? CONVOY_LOG_WARNING : CONVOY_LOG_DETAIL, "%s: %s refuses: %s",
                   layer->stage.layer->name, invitation->name, convoy_last_error());
    }
    return CONVOY_OK;
}

/* Of the right entrants: all of them, or those with one invitation. */
static struct race new_race(struct layer_race *layer, const struct invitation *invitation) {
    const convoy_study_options *options = &layer->stage.study->options;
    struct race race = {.contestants = layer->contestants,
                        .most_rounds = options->rounds ? options->rounds : MOST_STUDY_ROUNDS,
                        .clock = options->dispatcher->clock,
                        .sample_us = SAMPLE_US,
                        .turn_us = options->turn_us,
                        .warm_below_us = NEEDS_WARMING_US,
                        .shuffled = true};
    for (struct entrant *next = layer->entrants; next < layer->entrants + layer->count; next++) {
        if (next->invitation && !*next->failure &&
            (!invitation || next->invitation == invitation)) {
            race.contestants[race.count++] = convoy_as_contestant(next);
        }
    }
    return race;
}

/* Withdraws the invitation from all the peer's setups but the fastest, or one if all are wrong. */
static convoy_status hold_heat(struct layer_race *layer, const struct invitation *invitation) {
    struct race race = new_race(layer, invitation);
    race.most_rounds = HEAT_ROUNDS;
    convoy_status status = convoy_race_begin(&race);
    while (status == CONVOY_OK && race.count > 1 && race.rounds < HEAT_ROUNDS) {
        status = convoy_race_round(&race);
    }
    const struct contestant *best = race.contestants;
    for (size_t i = 1; status == CONVOY_OK && i < race.count; i++) {
        const struct contestant *next = &race.contestants[i];
        best = convoy_race_ratio(&race, next, best).median > 1 ? next : best;
    }
    const struct entrant *winner = race.count ? best->context : NULL;
    for (struct entrant *next = layer->entrants; next < layer->entrants + layer->count; next++) {
        if (next->invitation == invitation) {
            winner = winner ? winner : next;
            next->invitation = next == winner ? invitation : NULL;
        }
    }
    convoy_race_end(&race);
    return status;
}

static convoy_status enter_everyone(struct layer_race *layer) {
    const struct lineup *lineup = &layer->stage.study->lineup;
    for (size_t i = 0; i < lineup->count; i++) {
        TRY(lineup->invitations[i].invited ? answer(layer, &lineup->invitations[i]) : CONVOY_OK);
    }
    TRY(convoy_furnish_stage(&layer->stage, layer->entrants, layer->count));
    for (size_t i = 0; i < layer->count; i++) {
        TRY(*layer->entrants[i].failure ? CONVOY_OK : convoy_audition(&layer->entrants[i]));
    }
    for (size_t i = 0; i < lineup->count; i++) {
        const struct invitation *invitation = &lineup->invitations[i];
        TRY(invitation->peer_setups > 1 ? hold_heat(layer, invitation) : CONVOY_OK);
    }
    return CONVOY_OK;
}

/* As the rule does, with the widest vectors among equal estimates. */
static bool is_better_baseline(const struct entrant *a, const struct entrant *b) {
    if (a->invitation->may_be_baseline != b->invitation->may_be_baseline) {
        return a->invitation->may_be_baseline;
    }
    return a->estimate < b->estimate || (a->estimate == b->estimate && isfinite(a->estimate) &&
                                         a->plan.kernel->isa > b->plan.kernel->isa);
}

/* It is chosen before any timing, so that luck in the race cannot choose it. May be null. */
static const struct contestant *choose_baseline(const struct race *race,
                                                const struct lineup *lineup) {
    const struct contestant *best = race->contestants;
    for (const struct contestant *next = best; next < race->contestants + race->count; next++) {
        best = is_better_baseline(next->context, best->context) ? next : best;
    }
    const struct entrant *entrant = best->context;
    return entrant->invitation->may_be_baseline || !lineup->baseline_was_asked ? best : NULL;
}

static convoy_status record(const struct race *race, const struct schedule *schedule,
                            const struct contestant *contestant) {
    struct entrant *entrant = contestant->context;
    const struct conv_problem *problem = &entrant->stage->request.problem;
    convoy_study_row *row = &entrant->row;
    if (*entrant->failure) {
        return CONVOY_OK;
    }
    row->median_us = convoy_race_times(race, contestant).median_us;
    row->rounds = contestant->turns;
    row->gflops = (double)nominal_flops(problem) / row->median_us / 1000;
    if (problem->type == ELEMENT_FLOAT32) { /* integers have other limits than the probe's */
        row->peak_gflops = convoy_peak_gflops(race, schedule->probe) * (double)problem->threads;
        row->peak_share = row->gflops / row->peak_gflops;
    }
    if (schedule->baseline) {
        const struct ratio ratio = convoy_study_ratio(race, contestant, schedule->baseline);
        row->baseline = ((const struct entrant *)schedule->baseline->context)->row.kernel;
        row->ratio = ratio.median;
        row->ratio_low = ratio.low;
        row->ratio_high = ratio.high;
    }
    if (problem->threads == 1) {
        double counts[COUNTER_COUNT];
        TRY(convoy_count_events(convoy_hardware_events, contestant, counts));
        row->cycles = counts[COUNTER_CYCLES];
        row->instructions = counts[COUNTER_INSTRUCTIONS];
        row->cache_misses = counts[COUNTER_CACHE_MISSES];
    }
    return CONVOY_OK;
}

static bool is_picked(const void *entrant) {
    const struct invitation *invitation = ((const struct entrant *)entrant)->invitation;
    return invitation->named && invitation->kernel;
}

/* A plugin that keeps state between calls may have gone wrong while it was timed. */
static convoy_status check_plugins_again(const struct race *race, size_t kernels,
                                         struct schedule *schedule) {
    for (size_t i = 0; i < kernels; i++) {
        struct entrant *entrant = race->contestants[i].context;
        const struct conv_kernel *kernel = entrant->invitation->kernel;
        TRY(kernel && kernel->family == FAMILY_PLUGIN ? convoy_check_entrant(entrant) : CONVOY_OK);
        if (*entrant->failure) {
            const size_t used = strlen(entrant->failure);
            snprintf(entrant->failure + used, sizeof entrant->failure - used,
                     ", though its first call was right");
            schedule->baseline =
                schedule->baseline == &race->contestants[i] ? NULL : schedule->baseline;
        }
    }
    return CONVOY_OK;
}

static convoy_status hold_final(struct layer_race *layer) {
    struct study *study = layer->stage.study;
    struct race race = new_race(layer, NULL);
    const size_t kernels = race.count;
    if (kernels == 0) {
        return CONVOY_OK;
    }
    struct schedule schedule = {.seconds = study->options.seconds,
                                .rounds = study->options.rounds,
                                .baseline = choose_baseline(&race, &study->lineup),
                                .probe = &race.contestants[kernels],
                                .is_picked = is_picked,
                                .share_done = &study->share_of_race};
    race.contestants[race.count++] = convoy_peak_contestant(study->options.dispatcher->isa);
    convoy_status status = convoy_race_begin(&race);
    if (status == CONVOY_OK) {
        status = convoy_hold_rounds(&race, &schedule);
    }
    if (status == CONVOY_OK) {
        status = check_plugins_again(&race, kernels, &schedule);
    }
    for (size_t i = 0; status == CONVOY_OK && i < kernels; i++) {
        status = record(&race, &schedule, &race.contestants[i]);
    }
    convoy_race_end(&race);
    return status;
}

/* Ratios are paired, so they rank better than times. Wrong kernels go last. */
static double slowness(const convoy_study_row *row) {
    return row->failure ? INFINITY : row->baseline ? 1 / row->ratio : row->median_us;
}

static int fastest_first(const void *left, const void *right) {
    const convoy_study_row *a = left, *b = right;
    const int order = (slowness(a) > slowness(b)) - (slowness(a) < slowness(b));
    return order ? order : strcmp(a->kernel, b->kernel);
}

/* Empty text becomes null. */
static const char *keep_text(const char *text, char **room) {
    char *copy = *room;
    *room = stpcpy(copy, text) + 1;
    return *text ? copy : NULL;
}

static convoy_status collect_rows(const struct layer_race *layer, struct layer_rows *rows) {
    const struct entrant *end = layer->entrants + layer->count;
    size_t bytes = layer->count * sizeof *rows->rows;
    for (const struct entrant *next = layer->entrants; next < end; next++) {
        bytes += strlen(next->failure) + strlen(next->peer_plan.detail) + 2;
    }
    rows->rows = convoy_allocate(bytes, 1);
    if (!rows->rows) {
        return FAIL_OUT_OF_MEMORY();
    }
    char *room = (char *)(rows->rows + layer->count);
    for (const struct entrant *next = layer->entrants; next < end; next++) {
        if (next->invitation) {
            convoy_study_row *row = &rows->rows[rows->count++];
            *row = next->row;
            row->failure = keep_text(next->failure, &room);
            row->detail = keep_text(next->peer_plan.detail, &room);
            row->pack_us = row->failure ? NAN : row->pack_us;
        }
    }
    qsort(rows->rows, rows->count, sizeof *rows->rows, fastest_first);
    return CONVOY_OK;
}

static convoy_status run(struct layer_race *layer, struct layer_rows *rows) {
    const struct lineup *lineup = &layer->stage.study->lineup;
    const size_t most = lineup->count + (lineup->peer ? lineup->peer->setup_count : 0);
    layer->entrants = convoy_allocate(most, sizeof *layer->entrants);
    layer->contestants = convoy_allocate(most + 1, sizeof *layer->contestants);
    if (!layer->entrants || !layer->contestants) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(convoy_open_stage(&layer->stage));
    TRY(enter_everyone(layer));
    TRY(convoy_watch_threads(layer->stage.study));
    TRY(hold_final(layer));
    TRY(convoy_watch_threads(layer->stage.study));
    return collect_rows(layer, rows);
}

convoy_status convoy_study_layer(struct study *study, const struct listed_layer *listed,
                                 struct layer_rows *rows) {
    struct layer_race layer = {.stage = {.study = study, .layer = listed}};
    const convoy_status status = run(&layer, rows);
    for (size_t i = 0; i < layer.count; i++) {
        convoy_release_entrant(&layer.entrants[i]);
    }
    convoy_release(layer.entrants);
    convoy_release(layer.contestants);
    convoy_close_stage(&layer.stage);
    return status == CONVOY_OUT_OF_MEMORY
               ? FAIL(status, "%s: %s", listed->name, convoy_last_error())
               : status;
}
