/* convoy info: the CPU, the settings, and every kernel with whether it runs here. For a model,
 * see cli/info/. */
#include "cli/commands.h"
#include "cli/info/summary.h"
#include "convoy/kernel_info.h"
#include "core/openmp.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "frame/dispatcher.h"
#include "frame/json.h"
#include "frame/report.h"
#include "frame/text.h"

static json_t *kernels_json(const convoy_dispatcher *dispatcher) {
    json_t *kernels = json_array();
    convoy_kernel_info info = {.size = sizeof info};
    for (size_t i = 0; convoy_dispatcher_kernel(dispatcher, i, &info); i++) {
        json_array_append_new(kernels, json_pack("{s:s, s:s, s:s, s:b, s:s, s:s?}", "name",
                                                 info.name, "family", info.family, "isa", info.isa,
                                                 "available", info.available, "type", info.type,
                                                 "feature", info.feature));
    }
    return kernels;
}

/* The instruction sets, and then the features that go with them. */
static json_t *features_json(void) {
    json_t *features = json_array();
    for (unsigned bit = 0; convoy_cpu_isas() >> bit; bit++) {
        if (convoy_cpu_isas() >> bit & 1) {
            const char *name =
                bit < ISA_COUNT ? convoy_isa_name(bit) : convoy_feature_name(1U << bit);
            json_array_append_new(features, json_string(name));
        }
    }
    return features;
}

static json_t *info_json(const convoy_dispatcher *dispatcher) {
    char cpu[CPU_NAME_BYTES];
    char path[PATH_MAX];
    return json_pack("{s:o, s:o, s:s, s:I, s:b, s:o, s:o}", "cpu", json_text(convoy_cpu_name(cpu)),
                     "features", features_json(), "isa", convoy_dispatcher_isa(dispatcher),
                     "threads", (json_int_t)dispatcher->threads, "openmp", convoy_has_threads(),
                     "tuning_file", json_text(tuning_path(path)), "kernels",
                     kernels_json(dispatcher));
}

static const char *availability(const convoy_dispatcher *dispatcher,
                                const struct conv_kernel *kernel) {
    if (convoy_dispatcher_allows(dispatcher, kernel)) {
        return "yes";
    }
    return can_run(convoy_cpu_isas(), kernel) ? "no: above CONVOY_ISA" : "no: not on this CPU";
}

static void print_info(const convoy_dispatcher *dispatcher) {
    char cpu[CPU_NAME_BYTES];
    print_text("CPU          %s\nfeatures    ", convoy_cpu_name(cpu));
    json_t *features = features_json();
    for (size_t i = 0; i < json_array_size(features); i++) {
        printf(" %s", json_string_value(json_array_get(features, i)));
    }
    json_decref(features);
    char buffer[PATH_MAX];
    const char *path = tuning_path(buffer);
    print_text("\nin use       %s\nthreads      %zu%s\ntuning file  %s\n\n",
               convoy_dispatcher_isa(dispatcher), dispatcher->threads,
               convoy_has_threads() ? "" : " (built without OpenMP)", path ? path : "none");

    const int width = kernel_name_width();
    printf("%-*s %-8s %-9s %-8s %-12s %s\n", width, "kernel", "type", "family", "set", "feature",
           "runs here");
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        const char *feature = convoy_feature_name(kernel->features);
        printf("%-*s %-8s %-9s %-8s %-12s %s\n", width, kernel->name, element_name(kernel->type),
               convoy_family_name(kernel), convoy_isa_name(kernel->isa), feature ? feature : "",
               availability(dispatcher, kernel));
    }
}

static convoy_status describe_cpu(const struct arguments *arguments,
                                  const convoy_dispatcher *dispatcher) {
    if (has_option(arguments, "json")) {
        return print_json(info_json(dispatcher));
    }
    print_info(dispatcher);
    return CONVOY_OK;
}

static convoy_status describe_model(const struct arguments *arguments,
                                    convoy_dispatcher *dispatcher) {
    struct summary summary;
    convoy_status status = summarise_model(arguments, dispatcher, &summary);
    if (status == CONVOY_OK && has_option(arguments, "json")) {
        status = print_json(summary_json(&summary));
    } else if (status == CONVOY_OK) {
        print_summary(&summary);
    }
    release_summary(&summary);
    return status;
}

static enum exit_code run(const struct arguments *arguments) {
    const bool has_model = arguments->operand_count > 0;
    if (!has_model && has_option(arguments, "shape")) {
        return usage_error(arguments, "--shape needs a MODEL");
    }
    convoy_dispatcher_options options = REMEMBERED_OR_BY_RULE;
    options.tuning_file = has_model ? NULL : "off";
    convoy_dispatcher *dispatcher = NULL;
    convoy_status status = open_dispatcher(arguments, options, &dispatcher);
    if (status == CONVOY_OK) {
        status =
            has_model ? describe_model(arguments, dispatcher) : describe_cpu(arguments, dispatcher);
    }
    convoy_dispatcher_destroy(dispatcher);
    return report_status(status);
}

const struct command info_command = {
    .name = "info",
    .usage = "[MODEL [--shape [NAME=]DIMS]...] [--plugin FILE.so]... [--json]",
    .summary = "Show the CPU's features and its kernels, or what a model needs",
    .description =
        "With MODEL, shows its inputs, outputs, operators, weights, operations and working\n"
        "memory, and anything in it that convoy does not support. It times nothing.",
    .max_operands = 1,
    .options = (const struct option_spec[]){SHAPE_OPTION, PLUGIN_OPTION, JSON_OPTION, {0}},
    .run = run,
};
