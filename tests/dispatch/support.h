/* What the dispatcher's tests share. */
#ifndef CONVOY_TESTS_DISPATCH_SUPPORT_H
#define CONVOY_TESTS_DISPATCH_SUPPORT_H

#include "core/openmp.h"
#include "dispatch/create.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "tests/support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Every line logged since the last open_logging, each after "warning: " or "detail: ". */
static char logged[1 << 16];

static inline void log_to_buffer(void *context, convoy_log_level level, const char *message) {
    (void)context;
    const size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s: %s\n",
             level == CONVOY_LOG_WARNING ? "warning" : "detail", message);
}

static inline convoy_status try_open(convoy_dispatcher_options options,
                                     convoy_dispatcher **dispatcher) {
    logged[0] = '\0';
    options.size = sizeof options;
    options.log = log_to_buffer;
    return convoy_dispatcher_create(&options, dispatcher);
}

static inline convoy_dispatcher *open_logging(convoy_dispatcher_options options) {
    convoy_dispatcher *dispatcher = NULL;
    assert_ok(try_open(options, &dispatcher));
    return dispatcher;
}

/* With zero weights, which will do wherever only the choice matters. */
static inline convoy_status try_create(const char *shape_text, convoy_conv_options options,
                                       convoy_conv **conv) {
    static float weights[1 << 16];
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse(shape_text, &shape));
    assert_true(weight_floats(&shape) <= sizeof weights / sizeof *weights);
    options.size = sizeof options;
    return convoy_conv_create(&shape, weights, NULL, &options, conv);
}

struct chosen {
    const struct conv_kernel *kernel;
    enum choice_origin origin;
    size_t threads;
};

static inline struct chosen choose_for(const char *shape, convoy_conv_options options) {
    convoy_conv *conv = NULL;
    assert_ok(try_create(shape, options, &conv));
    const struct chosen chosen = {conv->plan.kernel, conv->choice.origin,
                                  planned_threads(&conv->plan)};
    convoy_conv_destroy(conv);
    return chosen;
}

/* What a fresh dispatcher with these settings chooses. */
static inline struct chosen choose_with(convoy_dispatcher_options settings, const char *shape,
                                        convoy_conv_options options) {
    options.dispatcher = open_logging(settings);
    const struct chosen chosen = choose_for(shape, options);
    convoy_dispatcher_destroy(options.dispatcher);
    return chosen;
}

static inline int clear_variables(void **state) {
    (void)state;
    return unsetenv("CONVOY_KERNEL") | unsetenv("CONVOY_ISA") | unsetenv("CONVOY_THREADS") |
           unsetenv("CONVOY_TUNING") | unsetenv("CONVOY_VERBOSE") | unsetenv("CONVOY_ACCURACY");
}

#define CLEAN_TEST(function) cmocka_unit_test_setup(function, clear_variables)

/* A FOLDER_TEST runs in an empty temporary folder. */
static inline int enter_folder(void **state) {
    static char path[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/convoy-test-XXXXXX", parent ? parent : "/tmp");
    *state = mkdtemp(path);
    return *state ? chdir(path) | clear_variables(NULL) : -1;
}

static inline int remove_entry(const char *path, const struct stat *about, int kind,
                               struct FTW *place) {
    (void)about;
    (void)kind;
    (void)place;
    return remove(path);
}

static inline int leave_folder(void **state) {
    return chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

#define FOLDER_TEST(function) cmocka_unit_test_setup_teardown(function, enter_folder, leave_folder)

static inline void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

/* The text lasts until the next call. */
static inline char *read_text(const char *path) {
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

#endif
