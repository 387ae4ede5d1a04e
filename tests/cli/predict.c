#include "cli/digits/handwriting.h"
#include "core/memory.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"

#include <math.h>
#include <png.h>

static void save_pictures(void) {
    struct picture picture = plain_picture(90, 70, (struct pixel){255, 255, 255, 255});
    save_png("empty page.png", &picture, PNG_FORMAT_GRAY);
    write_digit(4, &(struct pen){30, 5, 50, 3, {0, 0, 90, 255}}, &picture);
    save_png("four.png", &picture, PNG_FORMAT_RGB);
    save_jpeg("four\xFF.jpg", &picture, (struct jpeg_style){.orientation = 0});
    convoy_release(picture.pixels);
}

static void assert_result(size_t index, const char *file, int digit) {
    const json_t *result = json_array_get(printed_json(), index);
    const json_t *probabilities = json_object_get(result, "probabilities");
    assert_string_equal(text_in(result, "file"), file);
    assert_int_equal(number_in(result, "digit"), digit);
    assert_int_equal(json_array_size(probabilities), 10);
    assert_true(json_number_value(json_array_get(probabilities, (size_t)digit)) > 0.5);
    double sum = 0;
    for (size_t i = 0; i < 10; i++) {
        sum += json_number_value(json_array_get(probabilities, i));
    }
    assert_true(fabs(sum - 1) < 1e-5);
}

static void bad_files_are_named_and_the_rest_are_read(void **state) {
    (void)state;
    save_pictures();
    expect_refusal("empty page.png: the picture is blank",
                   "echo words >words.png; convoy predict words.png four.png 'empty page.png' "
                   "absent four?.jpg --json --show");
    assert_contains(reported(), "words.png: not a PNG");
    assert_contains(reported(), "cannot open absent");
    assert_int_equal(json_array_size(printed_json()), 2);
    assert_result(0, "four.png", 4);
    assert_result(1, "four\xEF\xBF\xBD.jpg", 4);
}

static void show_draws_the_prepared_or_the_raw_picture(void **state) {
    (void)state;
    save_pictures();
    expect_exit(0, "cp four.png ./-4; convoy predict --show -- -4");
    assert_contains(reported(), "built-in");
    assert_contains(printed(), "-4: 4 (");
    assert_contains(printed(), "|                            |");
    expect_exit(0, "convoy predict four.png --show --raw");
    assert_contains(printed(), "|@@@@@@@@@@@@@@@@@@@@@@@@@@@@|");
}

static void real_drawings_and_photographs_are_read_by_both_models(void **state) {
    (void)state;
    skip_without("shared/digits");
    for (int zoo = 0; zoo < 2; zoo++) {
        expect_exit(0, "convoy predict shared/digits/* --json %s", zoo ? "--model " ZOO_MODEL : "");
        size_t i, correct = 0;
        json_t *result;
        json_array_foreach(printed_json(), i, result) {
            correct += strrchr(text_in(result, "file"), '/')[1] - '0' == number_in(result, "digit");
        }
        assert_in_range(correct, 18, 20);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_files_are_named_and_the_rest_are_read),
        cmocka_unit_test(show_draws_the_prepared_or_the_raw_picture),
        cmocka_unit_test(real_drawings_and_photographs_are_read_by_both_models),
    };
    return run_in_scratch_folder(tests);
}
