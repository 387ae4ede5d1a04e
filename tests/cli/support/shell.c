#include "tests/cli/support/shell.h"

#include "core/size.h"
#include "frame/files.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static char folder[PATH_MAX];
static struct bytes out, err;
static json_t *document;

void forget_last_line(void) {
    release_bytes(&out);
    release_bytes(&err);
    json_decref(document);
    document = NULL;
}

int enter_scratch_folder(void **state) {
    (void)state;
    static const char *const settings[] = {"CONVOY_KERNEL", "CONVOY_ISA",     "CONVOY_THREADS",
                                           "CONVOY_TUNING", "CONVOY_VERBOSE", "CONVOY_ACCURACY",
                                           "NO_COLOR"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        unsetenv(settings[i]);
    }
    snprintf(folder, sizeof folder, "%s/convoy-test-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) || symlink(SHARED_DIR, "shared") ||
        symlink(SOURCE_DIR, "source") || symlink(NODE_TESTS, "node-tests")) {
        return -1;
    }
    /* A sanitizer's report must not pass for a refusal, which also exits with 1. */
    FILE *script = fopen("convoy", "w");
    if (!script) {
        return -1;
    }
    fputs("#!/bin/sh\n"
          "export ASAN_OPTIONS=$ASAN_OPTIONS:exitcode=99 UBSAN_OPTIONS=$UBSAN_OPTIONS:exitcode=99\n"
          "exec " EMULATOR " '" CONVOY_PATH "' \"$@\"\n",
          script);
    return fchmod(fileno(script), 0755) | fclose(script);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

int leave_scratch_folder(void **state) {
    (void)state;
    forget_last_line();
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

__attribute__((format(printf, 2, 0))) static void run_line(int code, const char *format,
                                                           va_list values) {
    char line[4096], wrapped[2 * sizeof line];
    assert_in_range(vsnprintf(line, sizeof line, format, values), 1, sizeof line - 1);
    snprintf(
        wrapped, sizeof wrapped,
        "export PATH=\"$PWD:$PATH\" XDG_CACHE_HOME=\"$PWD/cache\"; (%s) >.out 2>.err </dev/null",
        line);
    const int status = system(wrapped);
    forget_last_line();
    assert_ok(read_file(".out", 1 << 26, &out));
    assert_ok(read_file(".err", 1 << 26, &err));
    if (!WIFEXITED(status) || WEXITSTATUS(status) != code) {
        fprintf(stderr, "%s%s", printed(), reported());
        fail_msg("`%s` exited with %d, not %d", line, WEXITSTATUS(status), code);
    }
}

void expect_exit(int code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    run_line(code, format, values);
    va_end(values);
}

void expect_refusal(const char *cause, const char *format, ...) {
    va_list values;
    va_start(values, format);
    run_line(1, format, values);
    va_end(values);
    assert_contains(reported(), cause);
}

const char *printed(void) {
    return (const char *)out.data;
}

const char *reported(void) {
    return (const char *)err.data;
}

json_t *printed_json(void) {
    json_error_t error;
    if (!document && (document = json_loads(printed(), JSON_REJECT_DUPLICATES, &error)) == NULL) {
        fail_msg("not one JSON document (%s): %s", error.text, printed());
    }
    return document;
}

double number_in(const json_t *object, const char *key) {
    if (!json_is_number(json_object_get(object, key))) {
        fail_msg("no number \"%s\" in %s", key, printed());
    }
    return json_number_value(json_object_get(object, key));
}

const char *text_in(const json_t *object, const char *key) {
    if (!json_is_string(json_object_get(object, key))) {
        fail_msg("no text \"%s\" in %s", key, printed());
    }
    return json_string_value(json_object_get(object, key));
}

size_t usable_isas(const char *names[4]) {
    expect_exit(0, "convoy info --json");
    const char *best = text_in(printed_json(), "isa");
    size_t count = 0;
    names[count++] = "generic";
    if (strcmp(best, "neon") == 0) {
        names[count++] = "neon";
    }
    if (strncmp(best, "avx", 3) == 0) {
        names[count++] = "avx2";
    }
    if (strcmp(best, "avx512") == 0) {
        names[count++] = "avx512";
    }
    return count;
}
