#include "cli/check/check.h"
#include "cli/commands.h"
#include "cli/run/inputs.h"
#include "core/size.h"
#include "frame/dispatcher.h"
#include "frame/report.h"

/* False after reporting an option that belongs to the other form of the command. */
static bool options_suit_the_form(const struct arguments *arguments) {
    static const char *const for_kernels[] = {"conv", "seed", "cases"};
    const bool has_model = arguments->operand_count > 0;
    for (size_t i = 0; has_model && i < COUNT_OF(for_kernels); i++) {
        if (has_option(arguments, for_kernels[i])) {
            usage_error(arguments, "--%s does not go with MODEL", for_kernels[i]);
            return false;
        }
    }
    if (!has_model && has_option(arguments, "input")) {
        usage_error(arguments, "--input needs a MODEL, which goes before it");
        return false;
    }
    if (!has_model && given_picture_option(arguments)) {
        usage_error(arguments, "--%s needs a MODEL and a picture", given_picture_option(arguments));
        return false;
    }
    return true;
}

static enum exit_code run(const struct arguments *arguments) {
    struct case_range cases = {0};
    struct picture_recipe recipe;
    if (!options_suit_the_form(arguments) || !read_picture_recipe(arguments, &recipe) ||
        !option_number(arguments, "seed", 0, SIZE_MAX / 2, &cases.first_seed) ||
        !option_number(arguments, "cases", 1, 100000000, &cases.count)) {
        return EXIT_USAGE;
    }
    const bool has_model = arguments->operand_count > 0;
    convoy_dispatcher_options options = REMEMBERED_OR_BY_RULE;
    options.kernel = option_value(arguments, "kernel");
    options.tuning_file = has_model ? NULL : "off";
    convoy_dispatcher *dispatcher = NULL;
    size_t failed = 0;
    convoy_status status = open_dispatcher(arguments, options, &dispatcher);
    if (status == CONVOY_OK) {
        status = has_model ? check_model(arguments, &recipe, dispatcher, &failed)
                           : check_kernels(arguments, dispatcher, cases, &failed);
    }
    convoy_dispatcher_destroy(dispatcher);
    if (status == CONVOY_OK && failed > 0) {
        return report_error("some %s failed the check", has_model ? "layers" : "kernels");
    }
    return report_status(status);
}

const struct command check_command = {
    .name = "check",
    .usage = "[--conv SHAPE... | MODEL --input [NAME=]FILE...] [--kernel NAME]\n"
             "       [--plugin FILE.so]... [--json]",
    .summary = "Check kernels against a reference",
    .description =
        "Each case's seed decides its data, layouts, fusion and threads, and without --conv\n"
        "its shape too. Shapes are drawn until each kernel has accepted enough, large ones\n"
        "included. An 8-bit kernel must be exact, and gets a SHAPE that ends in ,int8.\n"
        "With MODEL, shows each convolution's error on your own inputs instead: tensors or\n"
        "pictures, which are read as in convoy run.",
    .max_operands = 1,
    .options =
        (const struct option_spec[]){
            {.name = "conv",
             .value = "SHAPE",
             .help = "check this shape: 1x8x14x14,k=16,f=5x5,p=2,relu",
             .repeat = OPTION_REPEATED},
            INPUT_OPTION,
            {.name = "kernel", .value = "NAME", .help = "check only this kernel or family"},
            {.name = "seed", .value = "N", .help = "the first case's seed (default 0)"},
            {.name = "cases", .value = "N", .help = "run just this many cases"},
            PICTURE_OPTIONS,
            PLUGIN_OPTION,
            JSON_OPTION,
            {0},
        },
    .run = run,
};
