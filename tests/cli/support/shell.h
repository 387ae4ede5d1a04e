/* Running the real command as a user would, in a scratch folder with a cache of its own.
 * That folder has links named `shared`, `source` and `node-tests`. */
#ifndef CONVOY_TESTS_CLI_SUPPORT_SHELL_H
#define CONVOY_TESTS_CLI_SUPPORT_SHELL_H

#include "tests/support/test.h"

#include <jansson.h>
#include <stdbool.h>
#include <unistd.h>

#define BUILTIN_MODEL "source/cli/builtin/mnist8.onnx"
/* The same, as scripts/quantize-mnist8 writes it. */
#define INT8_MODEL "source/tests/support/mnist8-int8.onnx"
#define ZOO_MODEL "shared/models/mnist-8/model.onnx"

/* Use these as a group's setup and teardown. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

#define run_in_scratch_folder(tests)                                                               \
    cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder)

#define skip_without(path)                                                                         \
    do {                                                                                           \
        if (access(path, F_OK) != 0) {                                                             \
            skip();                                                                                \
        }                                                                                          \
    } while (0)

/* Runs a shell line in which `convoy` is the command under test, and expects that exit code. */
__attribute__((format(printf, 2, 3))) void expect_exit(int code, const char *format, ...);

/* Expects exit code 1, and `cause` in the message. */
__attribute__((format(printf, 2, 3))) void expect_refusal(const char *cause, const char *format,
                                                          ...);

/* What the last line wrote. They last until the next. */
const char *printed(void);
const char *reported(void);
json_t *printed_json(void);
void forget_last_line(void);

/* These fail the test if the field is missing or of another type. */
double number_in(const json_t *object, const char *key);
const char *text_in(const json_t *object, const char *key);

/* The values of CONVOY_ISA that make a difference on this CPU. */
size_t usable_isas(const char *names[4]);

#endif
