#include "core/size.h"
#include "dispatch/tuning/file.h"
#include "dispatch/tuning/fingerprint.h"
#include "tests/dispatch/support.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define SHAPE "1x2x4x4,k=2,f=3"

static const convoy_conv_options plain = {0};
static const convoy_dispatcher_options tuning = {
    .isa = "generic", .tuning_file = "tuning", .measure = CONVOY_MEASURE_UNKNOWN};

static enum choice_origin origin_with(convoy_dispatcher_options settings) {
    return choose_with(settings, SHAPE, plain).origin;
}

static size_t files_matching(const char *pattern) {
    glob_t found = {0};
    const size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* Leaves a file whose one entry chooses `kernel`, and returns its text. */
static char *remember(const char *kernel) {
    remove("tuning");
    assert_int_equal(origin_with(tuning), CHOSEN_BY_MEASURING);
    char *text = read_text("tuning");
    snprintf(strrchr(text, ' '), 100, " %s\n", kernel);
    write_text("tuning", text);
    return text;
}

static void expect_a_warning_then_recovery(const char *warning) {
    assert_int_equal(origin_with(tuning), CHOSEN_BY_MEASURING);
    assert_contains(logged, warning);
    assert_int_equal(origin_with(tuning), CHOSEN_FROM_FILE);
    assert_string_equal(logged, "");
}

static void a_choice_is_measured_once_and_then_obeyed(void **state) {
    (void)state;
    remember("naive_generic");
    assert_string_equal(logged, "");
    convoy_dispatcher_options settings = tuning;
    settings.measure = CONVOY_MEASURE_NEVER;
    assert_string_equal(choose_with(settings, SHAPE, plain).kernel->name, "naive_generic");
    assert_int_equal(choose_with(settings, "1x2x5x5,k=2,f=3", plain).origin, CHOSEN_BY_RULE);

    settings.measure = CONVOY_MEASURE_ALWAYS;
    const struct chosen anew = choose_with(settings, SHAPE, plain);
    assert_int_equal(anew.origin, CHOSEN_BY_MEASURING);
    assert_ptr_equal(choose_with(tuning, SHAPE, plain).kernel, anew.kernel);
    assert_int_equal(files_matching("*"), 1);
}

static void whatever_a_choice_depends_on_is_in_its_key(void **state) {
    (void)state;
    remember("naive_generic");
    convoy_dispatcher_options recall = tuning;
    recall.measure = CONVOY_MEASURE_NEVER;
    const convoy_conv_options fusions[] = {{.clamp = true},
                                           {.residual = true},
                                           {.pool_width = 2},
                                           {.input_layout = CONVOY_NCHW},
                                           {.output_layout = CONVOY_NCHW}};
    for (size_t i = 0; i < COUNT_OF(fusions); i++) {
        assert_int_equal(choose_with(recall, SHAPE, fusions[i]).origin, CHOSEN_BY_RULE);
    }
    recall.threads = 2;
    assert_int_equal(origin_with(recall), convoy_has_threads() ? CHOSEN_BY_RULE : CHOSEN_FROM_FILE);
    recall.threads = 1;
    recall.isa = NULL;
    assert_int_equal(origin_with(recall) == CHOSEN_FROM_FILE,
                     convoy_cpu_isas() == ISA_BIT(ISA_GENERIC));
}

static void forcing_neither_obeys_nor_spoils_the_overall_choice(void **state) {
    (void)state;
    remember("naive_generic");
    convoy_dispatcher_options forced = tuning;
    forced.kernel = "winograd";
    assert_int_equal(choose_with(forced, SHAPE, plain).kernel->family, FAMILY_WINOGRAD);
    assert_int_equal(origin_with(forced), CHOSEN_FROM_FILE);
    forced.kernel = "im2col_generic";
    forced.measure = CONVOY_MEASURE_ALWAYS;
    assert_int_equal(origin_with(forced), CHOSEN_BY_FORCE);
    assert_string_equal(choose_with(tuning, SHAPE, plain).kernel->name, "naive_generic");
}

static void the_variable_goes_before_the_default_path(void **state) {
    (void)state;
    convoy_dispatcher_options settings = tuning;
    settings.tuning_file = NULL;
    assert_int_equal(origin_with(settings), CHOSEN_BY_MEASURING);
    settings.default_tuning_file = "new/folders/default";
    setenv("CONVOY_TUNING", " OFF", 1);
    assert_int_equal(origin_with(settings), CHOSEN_BY_RULE);
    assert_int_equal(files_matching("*"), 0);

    setenv("CONVOY_TUNING", "chosen", 1);
    origin_with(settings);
    assert_int_equal(files_matching("chosen") - files_matching("new"), 1);
    unsetenv("CONVOY_TUNING");
    origin_with(settings);
    assert_int_equal(files_matching("new/folders/default"), 1);
}

static void a_stale_choice_is_measured_anew(void **state) {
    (void)state;
    remember("direct_retired_generic");
    expect_a_warning_then_recovery("direct_retired_generic, which does not exist");
    remember("winograd_2x2_5x5_generic");
    expect_a_warning_then_recovery("which cannot run it");
    remember(convoy_kernel_at(convoy_kernel_count() - 1)->name); /* above the ceiling */
    expect_a_warning_then_recovery("which cannot run it");
}

static void a_foreign_file_is_measured_anew(void **state) {
    (void)state;
    char *text = remember("naive_generic");
    strstr(text, "KERNEL\n")[strlen("KERNEL\n")] = '?';
    write_text("tuning", text);
    expect_a_warning_then_recovery("another CPU or release");
    assert_contains(read_text("tuning"), "\n?"); /* a shared home folder serves both machines */

    text = remember("naive_generic");
    *strchr(text, '1') = '2';
    write_text("tuning", text);
    expect_a_warning_then_recovery("another version");
}

static void keys_hold_the_fingerprint_of_the_sources(void **state) {
    (void)state;
    char word[16];
    snprintf(word, sizeof word, " %08x ", (unsigned)convoy_builtin_fingerprint());
    char *text = remember("naive_generic");
    assert_contains(text, word);
    memcpy(strstr(text, word), " 31da768f ", strlen(word)); /* the first release's */
    write_text("tuning", text);
    expect_a_warning_then_recovery("another CPU or release");
    assert_contains(read_text("tuning"), " 31da768f ");
}

static void a_file_cut_anywhere_never_fails_a_run(void **state) {
    (void)state;
    char whole[TUNING_LINE_BYTES];
    snprintf(whole, sizeof whole, "%.1000s", remember("naive_generic"));
    convoy_dispatcher_options recall = tuning;
    recall.measure = CONVOY_MEASURE_NEVER;
    for (size_t length = strlen(whole) - 1; length-- > 0;) {
        whole[length] = '\0';
        write_text("tuning", whole);
        assert_int_equal(origin_with(recall), CHOSEN_BY_RULE);
        assert_string_equal(read_text("tuning"), whole);
    }
}

static void damage_costs_one_warning(void **state) {
    (void)state;
    char *text = remember("naive_generic");
    snprintf(strchr(text, '\0'), 3000, "half a line\n\1\2\3\n%2000s\n", "x");
    write_text("tuning", text);
    assert_int_equal(origin_with(tuning), CHOSEN_FROM_FILE);
    assert_contains(logged, "damaged lines in the tuning file tuning, from line 4");
    assert_int_equal(origin_with(tuning), CHOSEN_FROM_FILE);
    assert_string_equal(logged, "");
}

static void an_editor_may_have_saved_it(void **state) {
    (void)state;
    char edited[4096] = "\xEF\xBB\xBF\r\n";
    for (const char *next = remember("Naive_Generic"); *next; next++) {
        const char letter[] = {*next, '\0'};
        const char *blank = *next == ' ' ? " \t" : " \r\n\r";
        const size_t used = strlen(edited);
        snprintf(edited + used, sizeof edited - used, "%s", *next <= ' ' ? blank : letter);
    }
    write_text("tuning", edited);
    assert_int_equal(origin_with(tuning), CHOSEN_FROM_FILE);
    assert_string_equal(logged, "");
}

static void somebody_elses_file_is_kept(void **state) {
    (void)state;
    write_text("tuning", "my thesis\n");
    expect_a_warning_then_recovery("is kept in");
    glob_t found;
    assert_int_equal(glob("tuning.old-*", 0, NULL, &found), 0);
    assert_string_equal(read_text(found.gl_pathv[0]), "my thesis\n");
    globfree(&found);
}

static void an_unusable_path_costs_a_warning(void **state) {
    (void)state;
    write_text("file", "");
    assert_int_equal(mkdir("folder", S_IRWXU) | mkfifo("pipe", S_IRWXU), 0);
    const char *paths[] = {"file/below", "folder", "pipe"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        convoy_dispatcher_options settings = tuning;
        settings.tuning_file = paths[i];
        const convoy_conv_options options = {.dispatcher = open_logging(settings)};
        assert_int_equal(choose_for(SHAPE, options).origin, CHOSEN_BY_MEASURING);
        assert_contains(logged, "warning: cannot write the tuning file");
        assert_int_equal(choose_for(SHAPE, options).origin, CHOSEN_FROM_FILE);
        convoy_dispatcher_destroy(options.dispatcher);
    }
    assert_int_equal(files_matching("*"), 3);
}

static void a_symbolic_link_stays_one(void **state) {
    (void)state;
    write_text("target", "");
    assert_int_equal(symlink("target", "tuning"), 0);
    origin_with(tuning);
    assert_contains(read_text("target"), SHAPE);
}

enum {
    WRITERS = 3,
    WRITES = 20
};

/* Each also reads after each write, and must never see a torn file. */
static bool write_many(size_t writer) {
    const struct log log = {.write = log_to_buffer};
    bool sound = true;
    logged[0] = '\0';
    for (size_t i = 0; i < WRITES && sound; i++) {
        char key[64];
        snprintf(key, sizeof key, "a b c d e %zu %zu", writer, i);
        struct tuning_table table = {0};
        bool saved;
        bool damaged;
        sound = convoy_tuning_file_update("tuning", &log, key, "kernel", &saved) == CONVOY_OK &&
                convoy_tuning_file_read("tuning", &log, &table, &damaged) == CONVOY_OK &&
                table.count > i && !logged[0];
        convoy_table_release(&table);
    }
    return sound;
}

static void writers_at_once_lose_nothing(void **state) {
    (void)state;
    for (size_t writer = 0; writer < WRITERS; writer++) {
        if (fork() == 0) {
            _exit(write_many(writer) ? 0 : 1);
        }
    }
    for (size_t writer = 0; writer < WRITERS; writer++) {
        int status = -1;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    struct tuning_table table = {0};
    bool damaged;
    assert_ok(convoy_tuning_file_read("tuning", &(struct log){0}, &table, &damaged));
    assert_int_equal(table.count, WRITERS * WRITES);
    assert_int_equal(files_matching("*"), 1);
    convoy_table_release(&table);
}

static void a_full_table_forgets_its_oldest(void **state) {
    (void)state;
    FILE *file = fopen("tuning", "w+");
    assert_non_null(file);
    fputs("convoy-tuning 1\n", file);
    for (size_t i = 0; i <= MAX_TUNING_ENTRIES; i++) {
        fprintf(file, "a b c d e f %zu kernel\n", i);
    }
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    struct tuning_table table = {0};
    assert_ok(convoy_table_read(file, &table, &(struct tuning_health){0}));
    fclose(file);
    assert_null(convoy_table_find(&table, "a b c d e f 0"));
    assert_string_equal(convoy_table_find(&table, "a b c d e f 1"), "kernel");
    convoy_table_release(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_choice_is_measured_once_and_then_obeyed),
        FOLDER_TEST(whatever_a_choice_depends_on_is_in_its_key),
        FOLDER_TEST(forcing_neither_obeys_nor_spoils_the_overall_choice),
        FOLDER_TEST(the_variable_goes_before_the_default_path),
        FOLDER_TEST(a_stale_choice_is_measured_anew),
        FOLDER_TEST(a_foreign_file_is_measured_anew),
        FOLDER_TEST(keys_hold_the_fingerprint_of_the_sources),
        FOLDER_TEST(a_file_cut_anywhere_never_fails_a_run),
        FOLDER_TEST(damage_costs_one_warning),
        FOLDER_TEST(an_editor_may_have_saved_it),
        FOLDER_TEST(somebody_elses_file_is_kept),
        FOLDER_TEST(an_unusable_path_costs_a_warning),
        FOLDER_TEST(a_symbolic_link_stays_one),
        FOLDER_TEST(writers_at_once_lose_nothing),
        FOLDER_TEST(a_full_table_forgets_its_oldest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
