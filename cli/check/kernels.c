/* convoy check without a model: every kernel against the reference, on seeded cases. */
#include "cli/check/check.h"
#include "cli/check/threads.h"
#include "core/error.h"
#include "dispatch/check/check.h"
#include "dispatch/check/deepest.h"
#include "dispatch/check/random_request.h"
#include "dispatch/check/search.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "dispatch/shape_text.h"
#include "frame/dispatcher.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RANDOM_CASES = 130,
    CASES_PER_SHAPE = 6,
    MOST_FAILURES = 3 /* of one kernel: more would only repeat them */
};

/* Past this, a given shape is checked once, unless --cases asks for more. */
#define LARGE_SHAPE_FLOPS 100000000U

struct tally {
    bool selected;
    size_t passed, failed, refused;
    double error;
    char refusal[128];
    struct found_cases found; /* for this kernel alone, after the cases that all kernels run */
    bool has_deepest;
    convoy_conv_shape deepest;
};

struct session {
    const convoy_dispatcher *dispatcher;
    struct case_range cases;
    struct tally *tallies;           /* one for each kernel */
    bool searched;                   /* for now, a kernel runs only the cases found for it */
    const char *given_shape;         /* the one being checked, if the user named any */
    bool has_type[ELEMENT_INT8 + 1]; /* whether some case was of it */
    size_t passed, failed;
    json_t *failures;
};

/* CONVOY_KERNEL and --kernel narrow the check to the kernels and families that they name. */
static bool is_selected(const convoy_dispatcher *dispatcher, const struct conv_kernel *kernel) {
    bool selected = dispatcher->forcing.count == 0;
    for (size_t i = 0; i < dispatcher->forcing.count; i++) {
        selected |= convoy_selects(dispatcher->forcing.items[i].selection, kernel);
    }
    return selected;
}

static void record(struct session *session, struct tally *tally,
                   const struct check_result *result) {
    tally->error = fmax(tally->error, result->error);
    if (result->verdict == CHECK_PASSED) {
        tally->passed++;
        session->passed++;
    } else if (result->verdict == CHECK_REFUSED) {
        tally->refused++;
        snprintf(tally->refusal, sizeof tally->refusal, "%.127s", result->report);
    } else {
        tally->failed++;
        session->failed++;
        json_array_append_new(session->failures, json_text(result->report));
    }
}

static bool is_checked(const struct session *session, size_t index) {
    const struct tally *tally = &session->tallies[index];
    return tally->selected && tally->failed < MOST_FAILURES &&
           convoy_dispatcher_allows(session->dispatcher, convoy_kernel_at(index));
}

/* Removes `seed` from the list. False if it is not there. */
static bool take_seed(struct found_cases *found, uint64_t seed) {
    for (size_t i = 0; i < found->count; i++) {
        if (found->seeds[i] == seed) {
            found->seeds[i] = found->seeds[--found->count];
            return true;
        }
    }
    return false;
}

/* The deepest layers have no seed of their own, so this names the shape. */
static void add_replay(const struct session *session, const struct check_case *check,
                       const struct conv_kernel *kernel, struct check_result *result) {
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    const char *given = session->given_shape;
    const size_t used = strlen(result->report);
    snprintf(result->report + used, sizeof result->report - used,
             ". Replay: convoy check --kernel %s --conv '%s%s' --seed %llu --cases 1", kernel->name,
             given ? given : convoy_conv_shape_format(&check->request.problem.shape, shape),
             given ? "" : ",int8", (unsigned long long)check->seed);
}

static convoy_status run_case(struct session *session, const struct check_case *check) {
    session->has_type[check->request.problem.type] = true;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct tally *tally = &session->tallies[i];
        if (kernel->type == check->request.problem.type &&
            (!session->searched || take_seed(&tally->found, check->seed)) &&
            is_checked(session, i)) {
            struct check_result result;
            TRY(convoy_check_isolated(check, kernel, &result));
            if (result.verdict == CHECK_FAILED && kernel->type == ELEMENT_INT8) {
                add_replay(session, check, kernel, &result);
            }
            record(session, tally, &result);
        }
    }
    return CONVOY_OK;
}

/* Fusion that the user has named replaces the seed's. */
static convoy_status request_for(const struct conv_description *conv, uint64_t seed,
                                 struct conv_request *request) {
    TRY(convoy_random_request_of(conv->type, &conv->shape, seed, request));
    if (conv->has_fusion) {
        const size_t threads = request->problem.threads;
        struct conv_description laid_out = *conv;
        laid_out.fusion.input_layout = request->problem.input_layout;
        laid_out.fusion.output_layout = request->output_layout;
        TRY(convoy_described_request(&laid_out, request));
        request->problem.threads = threads;
    }
    request->team = (struct team){.parallel_for = run_on_new_threads};
    return CONVOY_OK;
}

static convoy_status check_seed(struct session *session, const struct conv_description *conv,
                                uint64_t seed) {
    struct conv_request request;
    TRY(request_for(conv, seed, &request));
    struct check_case check;
    convoy_status status = convoy_case_prepare(&request, seed, &check);
    if (status == CONVOY_OK) {
        status = run_case(session, &check);
    }
    convoy_case_release(&check);
    return status;
}

/* The seed decides the shape too. */
static convoy_status check_drawn_shape(struct session *session, enum element_type type,
                                       uint64_t seed) {
    bool wanted = false;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        wanted |= is_checked(session, i) && convoy_kernel_at(i)->type == type;
    }
    const struct conv_description conv = {.shape = convoy_shape_of_seed(seed), .type = type};
    return wanted ? check_seed(session, &conv, seed) : CONVOY_OK;
}

/* Runs the cases that were found for one kernel. Others that were given the same share its data. */
static convoy_status check_found_seeds(struct session *session, const struct conv_description *conv,
                                       size_t index) {
    const struct found_cases *found = &session->tallies[index].found;
    session->searched = true;
    while (is_checked(session, index) && found->count > 0) {
        TRY(conv ? check_seed(session, conv, found->seeds[0])
                 : check_drawn_shape(session, convoy_kernel_at(index)->type, found->seeds[0]));
    }
    session->searched = false;
    return CONVOY_OK;
}

static convoy_status check_fusion(struct session *session, const struct conv_description *conv) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        if (is_checked(session, i)) {
            TRY(convoy_find_fusion_cases(convoy_kernel_at(i), &conv->shape,
                                         &session->tallies[i].found));
            TRY(check_found_seeds(session, conv, i));
        }
    }
    return CONVOY_OK;
}

static convoy_status check_shape(struct session *session, const char *text) {
    struct conv_description conv;
    struct conv_request first;
    TRY(convoy_read_conv_text(text, &conv));
    TRY(request_for(&conv, 0, &first));
    const size_t usual = nominal_flops(&first.problem) > LARGE_SHAPE_FLOPS ? 1 : CASES_PER_SHAPE;
    const size_t cases = session->cases.count ? session->cases.count : usual;
    session->given_shape = text;
    for (size_t i = 0; i < cases; i++) {
        show_progress("checking", i, cases);
        TRY(check_seed(session, &conv, session->cases.first_seed + i));
    }
    const bool thorough = cases > 1 && !conv.has_fusion && !session->cases.count;
    return thorough ? check_fusion(session, &conv) : CONVOY_OK;
}

static convoy_status check_drawn_shapes(struct session *session) {
    const size_t cases = session->cases.count ? session->cases.count : RANDOM_CASES;
    for (size_t i = 0; i < cases; i++) {
        show_progress("checking", i, cases);
        TRY(check_drawn_shape(session, ELEMENT_FLOAT32, session->cases.first_seed + i));
        TRY(check_drawn_shape(session, ELEMENT_INT8, session->cases.first_seed + i));
    }
    return CONVOY_OK;
}

/* Kernels that have the same deepest layer share its data. */
static convoy_status check_deepest(struct session *session, enum deep_layer layer, uint64_t seed) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        struct tally *tally = &session->tallies[i];
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        tally->has_deepest = is_checked(session, i) && kernel->type == ELEMENT_INT8 &&
                             convoy_find_deepest(kernel, layer, seed, &tally->deepest);
    }
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_description conv = {.shape = session->tallies[i].deepest,
                                              .type = ELEMENT_INT8};
        for (size_t k = convoy_kernel_count(); session->tallies[i].has_deepest && k-- > i;) {
            struct tally *other = &session->tallies[k];
            if (other->has_deepest &&
                memcmp(&other->deepest, &conv.shape, sizeof conv.shape) == 0) {
                other->has_deepest = false;
                other->found = (struct found_cases){.seeds = {seed}, .count = 1};
            }
        }
        TRY(check_found_seeds(session, &conv, i));
    }
    return CONVOY_OK;
}

static void fail_as_too_narrow(struct session *session, size_t index) {
    struct tally *tally = &session->tallies[index];
    struct check_result result = {.verdict = CHECK_FAILED};
    snprintf(result.report, sizeof result.report,
             "%s accepted only %zu of the shapes drawn, too few to trust it: name shapes that it "
             "takes with --conv",
             convoy_kernel_at(index)->name, tally->passed);
    record(session, tally, &result);
}

/* Runs each kernel on cases chosen for it. */
static convoy_status check_found_cases(struct session *session) {
    const size_t kernels = convoy_kernel_count();
    for (size_t i = 0; i < kernels; i++) {
        show_progress("finding shapes", i, kernels);
        struct tally *tally = &session->tallies[i];
        if (is_checked(session, i)) {
            TRY(convoy_find_cases(convoy_kernel_at(i), session->cases.first_seed, tally->passed,
                                  &tally->found));
        }
    }
    for (size_t i = 0; i < kernels; i++) {
        show_progress("checking more shapes", i, kernels);
        const struct tally *tally = &session->tallies[i];
        TRY(check_found_seeds(session, NULL, i));
        if (is_checked(session, i) && tally->failed == 0 && !tally->found.enough) {
            fail_as_too_narrow(session, i);
        }
    }
    for (size_t i = 0; i < (size_t)DEEP_LAYER_COUNT * DEEP_SEEDS; i++) {
        show_progress("checking the deepest layers", i, (size_t)DEEP_LAYER_COUNT * DEEP_SEEDS);
        TRY(check_deepest(session, (enum deep_layer)(i / DEEP_SEEDS), i % DEEP_SEEDS));
    }
    return CONVOY_OK;
}

static void print_row(const struct session *session, const struct conv_kernel *kernel,
                      const struct tally *tally) {
    print_text("%-*s ", kernel_name_width(), kernel->name);
    if (!convoy_dispatcher_allows(session->dispatcher, kernel)) {
        printf("skipped: needs %s\n", convoy_lacking_name(session->dispatcher->isas, kernel));
    } else if (tally->passed + tally->failed == 0) {
        print_text("refused: %s\n", tally->refused ? tally->refusal : convoy_type_refusal(kernel));
    } else {
        printf("%6zu %7zu %8zu %12.1e %7.0e%s\n", tally->passed, tally->failed, tally->refused,
               tally->error, kernel->error_bound, tally->failed ? "  FAILED" : "");
    }
}

/* Kernels for a type that no given shape has would only crowd out the others. */
static bool has_row(const struct session *session, size_t index) {
    return session->tallies[index].selected && (session->has_type[convoy_kernel_at(index)->type] ||
                                                session->passed + session->failed == 0);
}

static void print_table(const struct session *session) {
    printf("%-*s %6s %7s %8s %12s %7s\n", kernel_name_width(), "kernel", "passed", "failed",
           "refused", "worst error", "bound");
    bool floats_failed = false;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        floats_failed |= session->tallies[i].failed && convoy_kernel_at(i)->type == ELEMENT_FLOAT32;
        if (has_row(session, i)) {
            print_row(session, convoy_kernel_at(i), &session->tallies[i]);
        }
    }
    for (size_t i = 0; i < json_array_size(session->failures); i++) {
        print_text("%s%s\n", i == 0 ? "\n" : "",
                   json_string_value(json_array_get(session->failures, i)));
    }
    if (floats_failed) {
        printf("To replay one, add --seed SEED --cases 1 to this command.\n");
    }
    printf("\n%zu passed, %zu failed\n", session->passed, session->failed);
}

static json_t *session_json(const struct session *session) {
    json_t *kernels = json_array();
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        const struct tally *tally = &session->tallies[i];
        if (tally->selected) {
            json_array_append_new(
                kernels,
                json_pack("{s:o, s:b, s:I, s:I, s:I, s:o, s:o}", "name", json_text(kernel->name),
                          "available", convoy_dispatcher_allows(session->dispatcher, kernel),
                          "passed", (json_int_t)tally->passed, "failed", (json_int_t)tally->failed,
                          "refused", (json_int_t)tally->refused, "error", json_number(tally->error),
                          "bound", json_number(kernel->error_bound)));
        }
    }
    return json_pack("{s:I, s:I, s:o, s:O}", "passed", (json_int_t)session->passed, "failed",
                     (json_int_t)session->failed, "kernels", kernels, "failures",
                     session->failures);
}

static convoy_status check_and_print(const struct arguments *arguments, struct session *session) {
    session->tallies = calloc(convoy_kernel_count(), sizeof *session->tallies);
    session->failures = json_array();
    if (!session->tallies || !session->failures) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        session->tallies[i].selected = is_selected(session->dispatcher, convoy_kernel_at(i));
    }
    for (size_t i = 0; option_value_at(arguments, "conv", i); i++) {
        TRY(check_shape(session, option_value_at(arguments, "conv", i)));
    }
    if (!has_option(arguments, "conv")) {
        TRY(check_drawn_shapes(session));
        TRY(session->cases.count ? CONVOY_OK : check_found_cases(session));
    }
    clear_progress();
    if (has_option(arguments, "json")) {
        return print_json(session_json(session));
    }
    print_table(session);
    return CONVOY_OK;
}

convoy_status check_kernels(const struct arguments *arguments, const convoy_dispatcher *dispatcher,
                            struct case_range cases, size_t *failed) {
    struct session session = {.dispatcher = dispatcher, .cases = cases};
    const convoy_status status = check_and_print(arguments, &session);
    free(session.tallies);
    json_decref(session.failures);
    *failed = session.failed;
    if (status == CONVOY_OK && session.passed + session.failed == 0) {
        return FAIL(CONVOY_UNSUPPORTED, "nothing was checked: every kernel chosen refused");
    }
    return status;
}
