#include "cli/commands.h"
#include "cli/verify/test_case.h"
#include "core/error.h"
#include "frame/dispatcher.h"
#include "frame/files.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/style.h"
#include "frame/text.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_DEPTH = 3 /* of folders searched below DIR, which also ends a loop of links */
};

enum verdict {
    PASSED,
    FAILED,
    REFUSED,
    VERDICT_COUNT
};

struct verification {
    convoy_dispatcher *dispatcher;
    size_t cases, counts[VERDICT_COUNT];
    json_t *results; /* null for text */
};

static enum verdict verdict_of(convoy_status status) {
    if (status == CONVOY_OK) {
        return PASSED;
    }
    return status == CONVOY_UNSUPPORTED ? REFUSED : FAILED;
}

static void record(struct verification *all, const char *folder, convoy_status status,
                   double worst) {
    static const char *const words[] = {"passed", "failed", "refused"};
    static const enum style styles[] = {STYLE_GOOD, STYLE_BAD, STYLE_BOLD};
    const enum verdict verdict = verdict_of(status);
    all->cases++;
    all->counts[verdict]++;
    clear_progress();
    if (all->results) {
        json_array_append_new(
            all->results,
            json_pack("{so ss so}", "folder", json_text(folder), "result", words[verdict],
                      verdict == PASSED ? "tolerance_used" : "reason",
                      verdict == PASSED ? json_number(worst) : json_text(convoy_last_error())));
        return;
    }
    set_style(stdout, styles[verdict]);
    printf("%-8s", words[verdict]);
    set_style(stdout, STYLE_PLAIN);
    if (verdict == PASSED) {
        print_text("%s (%.1f%% of the tolerance)\n", folder, 100 * worst);
    } else {
        print_text("%s: %s\n", folder, convoy_last_error());
    }
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* Runs the folder if it holds a model, and else searches the folders in it. */
static void verify_folder(struct verification *all, const char *folder, size_t depth) {
    char path[PATH_MAX];
    if (find_test_model(folder, path)) {
        double worst;
        const convoy_status status = run_test_case(folder, path, all->dispatcher, &worst);
        record(all, folder, status, worst);
        return;
    }
    struct listing inside;
    const convoy_status status = list_folder(folder, is_visible, &inside);
    if (status != CONVOY_OK) {
        record(all, folder, status, 0);
    }
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (size_t i = 0; depth < MAX_DEPTH && i < inside.count; i++) {
        show_progress("Verifying", i, inside.count);
        if (format_path(path, "%s%s%s", folder, slash, inside.entries[i]->d_name) == CONVOY_OK &&
            is_folder(path)) {
            verify_folder(all, path, depth + 1);
        }
    }
    release_listing(&inside);
}

static convoy_status verify_all(const struct arguments *arguments, struct verification *all) {
    TRY(open_dispatcher(arguments, REMEMBERED_OR_BY_RULE, &all->dispatcher));
    if (has_option(arguments, "json") && (all->results = json_array()) == NULL) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (size_t i = 0; i < arguments->operand_count; i++) {
        show_progress("Verifying", i, arguments->operand_count);
        const size_t before = all->cases;
        verify_folder(all, operand(arguments, i), 0);
        if (all->cases == before) {
            record(all, operand(arguments, i),
                   FAIL(CONVOY_INVALID, "there is no model.onnx in it or in the folders below"), 0);
        }
    }
    const size_t *counts = all->counts;
    if (all->results) {
        return print_json(json_pack("{sI sI sI so}", "passed", (json_int_t)counts[PASSED], "failed",
                                    (json_int_t)counts[FAILED], "refused",
                                    (json_int_t)counts[REFUSED], "results", all->results));
    }
    clear_progress();
    printf("%zu passed, %zu failed, %zu refused\n", counts[PASSED], counts[FAILED],
           counts[REFUSED]);
    return CONVOY_OK;
}

static enum exit_code verify(const struct arguments *arguments) {
    struct verification all = {0};
    const convoy_status status = verify_all(arguments, &all);
    convoy_dispatcher_destroy(all.dispatcher);
    if (status != CONVOY_OK) {
        return report_status(status);
    }
    const bool refusals_count = !has_option(arguments, "allow-refused");
    return all.counts[FAILED] || (refusals_count && all.counts[REFUSED]) ? EXIT_FAILED : EXIT_OK;
}

const struct command verify_command = {
    .name = "verify",
    .usage = "DIR... [--allow-refused] [--json]",
    .summary = "Check models against the expected outputs stored beside them",
    .description =
        "Each DIR holds model.onnx and test_data_set_N/{input,output}_M.pb, or folders that\n"
        "do. An output passes within 1e-5 + 1e-4 x its largest expected magnitude, plus\n"
        "2^-10 of that if it is float16.",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options =
        (const struct option_spec[]){
            {.name = "allow-refused", .help = "exit with 0 even if a model is unsupported"},
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = verify,
};
