/* A tuning file that release 0.1.0 wrote opens whole, and keeps its choices when more are added. */
#include "dispatch/tuning/file.h"
#include "tests/dispatch/support.h"

enum {
    RELEASED_CHOICES = 7
};

/* Splits the lines by itself, so that it doesn't depend on the reader that it checks. */
static void assert_holds_released_choices(const char *path, size_t more) {
    struct tuning_table table = {0};
    struct tuning_health health;
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    assert_ok(convoy_table_read(stream, &table, &health));
    assert_int_equal(health.form, TUNING_CURRENT);
    assert_int_equal(health.damaged_line, 0);
    assert_int_equal(table.count, RELEASED_CHOICES + more);

    stream = freopen(FIXTURE, "r", stream);
    size_t found = 0;
    for (char line[TUNING_LINE_BYTES]; fgets(line, sizeof line, stream);) {
        if (strncmp(line, "AMD", 3) == 0) {
            char *kernel = strrchr(line, ' ');
            *kernel++ = '\0';
            kernel[strcspn(kernel, "\n")] = '\0';
            assert_non_null(convoy_table_find(&table, line));
            assert_string_equal(convoy_table_find(&table, line), kernel);
            found++;
        }
    }
    assert_int_equal(found, RELEASED_CHOICES);
    fclose(stream);
    convoy_table_release(&table);
}

static void every_choice_is_read(void **state) {
    (void)state;
    assert_holds_released_choices(FIXTURE, 0);
}

static void tuning_into_it_loses_nothing(void **state) {
    (void)state;
    assert_int_equal(system("cp '" FIXTURE "' tuning.txt && chmod u+w tuning.txt"), 0);
    choose_with(
        (convoy_dispatcher_options){.tuning_file = "tuning.txt", .measure = CONVOY_MEASURE_ALWAYS},
        "1x2x6x6,k=2,f=3", (convoy_conv_options){0});
    assert_holds_released_choices("tuning.txt", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_choice_is_read),
        FOLDER_TEST(tuning_into_it_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
