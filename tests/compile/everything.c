/* Usage: test_compile_everything CASES TARGET MODELS LINE...
 *
 * Writes one standalone program for TARGET, out of the operators' cases in the file CASES, a layer
 * on each of the target's convolution kernels, and the shared models that the pattern MODELS names.
 * Each shell LINE builds all.c and all_main.c. If it prints anything, that must be the runner's
 * results. tests/compile/check has the lines. */
#include "core/size.h"
#include "dispatch/targets/targets.h"
#include "tests/cli/support/shell.h"
#include "tests/compile/joined.h"
#include "tests/model/text_model.h"

#include <glob.h>
#include <stdlib.h>

static char **arguments;

static bool join_text(const struct target *target, const char *kernel, const char *text) {
    const struct text_model model = text_model("%s", text);
    char title[1024];
    snprintf(title, sizeof title, "%.900s on %s", text, kernel ? kernel : "any kernel");
    return join_model(target, kernel, title, model.file.data, model.file.size, model.inputs.at,
                      model.inputs.count);
}

static void join_cases(const struct target *target, const char *path) {
    FILE *cases = fopen(path, "r");
    assert_non_null(cases);
    char line[4096];
    size_t count = 0;
    for (; fgets(line, sizeof line, cases); count++) {
        line[strcspn(line, "\n")] = '\0';
        join_text(target, NULL, line);
    }
    fclose(cases);
    assert_true(count > 0);
}

/* Every kernel must take one of these. */
static const struct layer {
    size_t channels, outputs, groups, filter, stride;
} layers[] = {
    {5, 7, 1, 3, 1},   {5, 7, 1, 5, 1},    {3, 7, 1, 3, 2},    {3, 7, 1, 5, 2},   {3, 7, 1, 7, 2},
    {3, 5, 1, 9, 1},   {20, 20, 20, 3, 1}, {20, 20, 20, 3, 2}, {34, 35, 1, 1, 1}, {18, 3, 1, 3, 1},
    {16, 16, 4, 3, 1}, {32, 32, 1, 3, 1},  {35, 35, 35, 3, 1},
};

static bool join_layer(const struct target *target, const struct conv_kernel *kernel,
                       struct layer layer) {
    const size_t pad = layer.filter / 2;
    char input[64], weights[64], text[512];
    snprintf(input, sizeof input, "1x%zux10x11:~", layer.channels);
    snprintf(weights, sizeof weights, "%zux%zux%zux%zu:~", layer.outputs,
             layer.channels / layer.groups, layer.filter, layer.filter);
    const int length =
        kernel->type == ELEMENT_INT8
            ? snprintf(text, sizeof text,
                       "input x u8/%s; QLinearConv x :.5 u8/:3 i8/%s :.25 i8/:0 :%zu u8/:128 -> y",
                       input, weights, 4 * layer.filter)
            : snprintf(text, sizeof text, "input x %s; Conv x %s %zu:~ -> y", input, weights,
                       layer.outputs);
    snprintf(text + length, sizeof text - (size_t)length,
             " group=%zu strides=[%zu,%zu] pads=[%zu,%zu,%zu,%zu]; output y", layer.groups,
             layer.stride, layer.stride, pad, pad, pad, pad);
    return join_text(target, kernel->name, text);
}

/* Plainer sets get their turn as targets of their own. */
static void join_kernels(const struct target *target) {
    for (size_t i = 0; i < convoy_portable_kernel_count; i++) {
        const struct conv_kernel *kernel = convoy_portable_kernels[i];
        const isa_set needs = ISA_BIT(kernel->isa) | kernel->features;
        bool joined = kernel->isa != convoy_best_isa(target->isas) || (needs & ~target->isas);
        for (size_t k = 0; !joined && k < COUNT_OF(layers); k++) {
            joined = join_layer(target, kernel, layers[k]);
        }
        if (!joined) {
            fail_msg("%s takes none of the layers: add one that it does", kernel->name);
        }
    }
}

static void join_shared_models(const struct target *target, const char *pattern) {
    char path[256];
    glob_t folders = {0};
    snprintf(path, sizeof path, "shared/models/%s/", pattern);
    glob(path, GLOB_BRACE, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        join_folder(target, folders.gl_pathv[i]);
    }
    print_message("With %zu shared models\n", folders.gl_pathc);
    globfree(&folders);
}

static void everything_matches_the_runner(void **state) {
    (void)state;
    struct target target;
    assert_ok(convoy_read_target(arguments[2], &target));
    join_cases(&target, arguments[1]);
    join_kernels(&target);
    join_shared_models(&target, arguments[3]);
    write_joined();
    for (char **line = arguments + 4; *line; line++) {
        expect_exit(0, "%s", *line);
        if (printed()[0]) {
            expect_joined_outputs(printed());
        }
        print_message("%s: %s\n", printed()[0] ? "Matches" : "Builds", *line);
    }
}

int main(int argc, char **argv) {
    arguments = argv;
    const struct CMUnitTest tests[] = {cmocka_unit_test(everything_matches_the_runner)};
    return argc < 5 ? 2 : run_in_scratch_folder(tests);
}
