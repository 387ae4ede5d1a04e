/* convoy check without a model: every kernel against the reference, on seeded cases. */
#include "cli/check/check.h"
#include "cli/check/threads.h"
#include "core/error.h"
#include "dispatch/check/check.h"
#include "dispatch/check/random_request.h"
#include "dispatch/check/search.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "dispatch/shape_text.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/text.h"

#include <math.h>
#include <stdlib.h>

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
};

struct session {
    const convoy_dispatcher *dispatcher;
    struct case_range cases;
    struct tally *tallies; /* one for each kernel */
    bool searched;         /* for now, a kernel runs only the cases found for it */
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

static convoy_status run_case(struct session *session, const struct check_case *check) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct tally *tally = &session->tallies[i];
        if ((!session->searched || take_seed(&tally->found, check->seed)) &&
            is_checked(session, i)) {
            struct check_result result;
            TRY(convoy_check_isolated(check, kernel, &result));
            record(session, tally, &result);
        }
    }
    return CONVOY_OK;
}

/* Fusion that the user has named replaces the seed's. */
static convoy_status request_for(const struct conv_description *conv, uint64_t seed,
                                 struct conv_request *request) {
    TRY(convoy_random_request(&conv->shape, seed, request));
    if (conv->has_fusion) {
        const size_t threads = request->problem.threads;
        convoy_conv_options options = conv->fusion;
        options.input_layout = request->problem.input_layout;
        options.output_layout = request->output_layout;
        TRY(convoy_make_request(&conv->shape, &options, request));
        request->problem.threads = threads;
    }
    request->team = (struct team){.parallel_for = run_on_new_threads};
    return CONVOY_OK;
}

/* Without `conv`, the seed decides the shape too. */
static convoy_status check_seed(struct session *session, const struct conv_description *conv,
                                uint64_t seed) {
    struct conv_request request;
    TRY(request_for(conv ? conv : &(struct conv_description){.shape = convoy_shape_of_seed(seed)},
                    seed, &request));
    struct check_case check;
    convoy_status status = convoy_case_prepare(&request, seed, &check);
    if (status == CONVOY_OK) {
        status = run_case(session, &check);
    }
    convoy_case_release(&check);
    return status;
}

/* Runs the cases that were found for one kernel. Others that were given the same share its data. */
static convoy_status check_found_seeds(struct session *session, const struct conv_description *conv,
                                       size_t index) {
    const struct found_cases *found = &session->tallies[index].found;
    session->searched = true;
    while (is_checked(session, index) && found->count > 0) {
        TRY(check_seed(session, conv, found->seeds[0]));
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

/* A null `text` draws a shape from each seed. */
static convoy_status check_shape(struct session *session, const char *text) {
    struct conv_description conv;
    size_t cases = RANDOM_CASES;
    if (text) {
        struct conv_request first;
        TRY(convoy_read_conv_text(text, &conv));
        TRY(request_for(&conv, 0, &first));
        cases = nominal_flops(&first.problem) > LARGE_SHAPE_FLOPS ? 1 : CASES_PER_SHAPE;
    }
    cases = session->cases.count ? session->cases.count : cases;
    for (size_t i = 0; i < cases; i++) {
        show_progress("checking", i, cases);
        TRY(check_seed(session, text ? &conv : NULL, session->cases.first_seed + i));
    }
    const bool thorough = text && cases > 1 && !conv.has_fusion && !session->cases.count;
    return thorough ? check_fusion(session, &conv) : CONVOY_OK;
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
    return CONVOY_OK;
}

static void print_row(const struct session *session, const struct conv_kernel *kernel,
                      const struct tally *tally) {
    print_text("%-32s ", kernel->name);
    if (!convoy_dispatcher_allows(session->dispatcher, kernel)) {
        printf("skipped: needs %s\n", convoy_isa_name(kernel->isa));
    } else if (tally->passed + tally->failed == 0) {
        print_text("refused: %s\n", tally->refusal);
    } else {
        printf("%6zu %7zu %8zu %12.1e %7.0e%s\n", tally->passed, tally->failed, tally->refused,
               tally->error, kernel->error_bound, tally->failed ? "  FAILED" : "");
    }
}

static void print_table(const struct session *session) {
    printf("%-32s %6s %7s %8s %12s %7s\n", "kernel", "passed", "failed", "refused", "worst error",
           "bound");
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        if (session->tallies[i].selected) {
            print_row(session, convoy_kernel_at(i), &session->tallies[i]);
        }
    }
    for (size_t i = 0; i < json_array_size(session->failures); i++) {
        print_text("%s%s\n", i == 0 ? "\n" : "",
                   json_string_value(json_array_get(session->failures, i)));
    }
    if (session->failed > 0) {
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
    for (size_t i = 0; i == 0 || option_value_at(arguments, "conv", i); i++) {
        TRY(check_shape(session, option_value_at(arguments, "conv", i)));
    }
    if (!has_option(arguments, "conv") && !session->cases.count) {
        TRY(check_found_cases(session));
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
