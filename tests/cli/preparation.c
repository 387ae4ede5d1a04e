/* Each of the ten digits in each scene must be read by the built-in model. */
#include "cli/builtin/mnist8.h"
#include "cli/digits/classifier.h"
#include "cli/digits/handwriting.h"
#include "cli/digits/prepare.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/tensor.h"
#include "tests/cli/support/writers.h"
#include "tests/support/allocator.h"

#include <math.h>

#define GREY(level)                                                                                \
    { level, level, level, 255 }

enum blemish {
    GRAIN = 1 << 0,
    SLOPE = 1 << 1,  /* the light halves from left to right */
    SHADOW = 1 << 2, /* a sharp one, over half of the digit */
    SPECKS = 1 << 3,
    RULED = 1 << 4,
    FRAMED = 1 << 5,
    WHITE_MARGIN = 1 << 6,
    CLEAR_MARGIN = 1 << 7,
    TABLE_EDGE = 1 << 8
};

struct scene {
    const char *name;
    size_t width, height;
    struct pixel paper;
    struct pen pen;
    unsigned blemishes;
};

static const struct scene scenes[] = {
    {"light on dark", 28, 28, GREY(0), {4, 4, 20, 2.6f, GREY(255)}, 0},
    {"dark on light", 100, 100, GREY(255), {15, 15, 70, 7, GREY(0)}, 0},
    {"black in alpha only", 100, 100, {0, 0, 0, 0}, {15, 15, 70, 5, GREY(0)}, 0},
    {"white in alpha only", 100, 100, {255, 255, 255, 0}, {15, 15, 70, 5, GREY(255)}, 0},
    {"a stencil", 100, 100, GREY(0), {15, 15, 70, 5, {0, 0, 0, 0}}, 0},
    {"thin strokes", 300, 300, GREY(255), {20, 20, 260, 1, GREY(0)}, 0},
    {"off-centre", 300, 120, GREY(255), {255, 5, 40, 3, GREY(0)}, 0},
    {"tiny on a wide canvas", 2000, 60, GREY(255), {300, 15, 26, 2, GREY(0)}, 0},
    {"bold and cropped", 50, 60, GREY(255), {-4, 2, 56, 11, GREY(0)}, 0},
    {"a grainy thumbnail", 16, 16, GREY(230), {2, 2, 12, 1.5f, GREY(30)}, GRAIN},
    {"yellow on white", 100, 100, GREY(255), {15, 15, 70, 5, {255, 255, 200, 255}}, 0},
    {"red on equally bright green",
     100,
     100,
     {0, 130, 0, 255},
     {15, 15, 70, 5, {255, 0, 0, 255}},
     0},
    {"faint pencil", 160, 160, GREY(200), {30, 30, 100, 3, GREY(160)}, GRAIN},
    {"uneven light", 160, 160, GREY(230), {30, 30, 100, 3, GREY(130)}, GRAIN | SLOPE},
    {"a shadow", 160, 160, GREY(230), {30, 30, 100, 3, GREY(90)}, GRAIN | SHADOW},
    {"chalk", 160, 160, GREY(70), {30, 30, 100, 5, GREY(190)}, GRAIN | SLOPE},
    {"specks", 160, 160, GREY(255), {40, 40, 80, 3, GREY(0)}, SPECKS},
    {"ruled paper", 160, 160, GREY(240), {30, 30, 100, 4, GREY(40)}, GRAIN | RULED},
    {"a box on a form", 160, 160, GREY(255), {40, 40, 80, 4, GREY(0)}, FRAMED},
    {"a plot's margin", 160, 160, GREY(0), {40, 40, 80, 9, GREY(255)}, WHITE_MARGIN},
    {"close to a plot's margin", 160, 160, GREY(0), {40, 53, 80, 9, GREY(255)}, WHITE_MARGIN},
    {"a screenshot's margin", 160, 160, GREY(255), {40, 40, 80, 5, GREY(0)}, CLEAR_MARGIN},
    {"the table's edge", 160, 160, GREY(220), {40, 40, 80, 3, GREY(60)}, GRAIN | TABLE_EDGE},
};

static struct pixel blemished(const struct scene *scene, size_t x, size_t y, float noise,
                              struct pixel pixel) {
    const unsigned has = scene->blemishes;
    const size_t from_edge =
        size_min(size_min(x, scene->width - 1 - x), size_min(y, scene->height - 1 - y));
    if (has & (WHITE_MARGIN | CLEAR_MARGIN) && from_edge < 20) {
        return has & WHITE_MARGIN ? (struct pixel)GREY(255) : (struct pixel){0};
    }
    if ((has & FRAMED && from_edge / 2 == 8) || (has & SPECKS && x % 37 < 3 && y % 41 < 2)) {
        return (struct pixel)GREY(0);
    }
    float light = 1;
    light *= has & SLOPE ? 1 - 0.5f * x / scene->width : 1;
    light *= has & SHADOW && x + y / 4 > 100 ? 0.55f : 1;
    light *= has & RULED && y % 30 < 2 ? 0.6f : 1;
    light *= has & TABLE_EDGE && y > 140 + x / 16 ? 0.2f : 1;
    const float grain = has & GRAIN ? 10 * noise : 0;
    return (struct pixel){(uint8_t)(pixel.red * light + grain),
                          (uint8_t)(pixel.green * light + grain),
                          (uint8_t)(pixel.blue * light + grain), pixel.alpha};
}

/* A negative `digit` leaves the scene blank. */
static struct picture draw_scene(const struct scene *scene, int digit) {
    struct picture picture = plain_picture(scene->width, scene->height, scene->paper);
    if (digit >= 0) {
        write_digit(digit, &scene->pen, &picture);
    }
    const size_t count = scene->width * scene->height;
    float *noise = convoy_allocate(count, sizeof *noise);
    fill_random(noise, count, (uint32_t)digit);
    for (size_t i = 0; i < count; i++) {
        picture.pixels[i] =
            blemished(scene, i % scene->width, i / scene->width, noise[i], picture.pixels[i]);
    }
    convoy_release(noise);
    return picture;
}

static convoy_status prepare_scene(const struct scene *scene, int drawn, struct digit *digit) {
    const struct picture picture = draw_scene(scene, drawn);
    const convoy_status status = prepare_digit(&picture, digit);
    convoy_release(picture.pixels);
    return status;
}

static void every_digit_is_read_in_every_scene(void **state) {
    (void)state;
    convoy_dispatcher *dispatcher;
    struct runner runner;
    assert_ok(convoy_dispatcher_create(NULL, &dispatcher));
    assert_ok(open_runner(NULL, dispatcher, NULL, 0, &runner));
    size_t misread = 0;
    for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
        for (int drawn = 0; drawn < DIGIT_CLASSES; drawn++) {
            struct digit digit;
            struct prediction prediction = {.digit = -1};
            if (prepare_scene(scene, drawn, &digit) == CONVOY_OK) {
                assert_ok(classify(&runner, &digit, &prediction));
            }
            if (prediction.digit != drawn) {
                print_error("%s: %d was read as %d\n", scene->name, drawn, prediction.digit);
                misread++;
            }
        }
    }
    close_runner(&runner);
    convoy_dispatcher_destroy(dispatcher);
    assert_int_equal(misread, 0);
}

static void a_scene_without_a_digit_is_blank(void **state) {
    (void)state;
    for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
        struct digit digit;
        if (prepare_scene(scene, -1, &digit) != CONVOY_INVALID) {
            fail_msg("%s: a digit was found", scene->name);
        }
        assert_contains(convoy_last_error(), "blank");
    }
}

static void the_digit_fits_twenty_pixels_and_is_centred_by_mass(void **state) {
    (void)state;
    const struct scene scene = {"", 300, 120, GREY(255), {200, 5, 80, 2, GREY(0)}, 0};
    struct digit digit;
    assert_ok(prepare_scene(&scene, 7, &digit));
    double mass = 0, x_moment = 0, y_moment = 0;
    size_t inked_rows = 0;
    for (size_t y = 0; y < DIGIT_SIDE; y++) {
        const double mass_above = mass;
        for (size_t x = 0; x < DIGIT_SIDE; x++) {
            const double value = digit.pixels[y * DIGIT_SIDE + x];
            mass += value;
            x_moment += value * x;
            y_moment += value * y;
        }
        inked_rows += mass > mass_above;
    }
    assert_int_equal(inked_rows, 20);
    assert_true(fabs(x_moment / mass - 14) <= 0.6 && fabs(y_moment / mass - 14) <= 0.6);
}

static void a_thumbnail_keeps_a_stroke_that_runs_right_across(void **state) {
    (void)state;
    static const char *const seven[] = {"66666666", "55555595", "00000573", "00004740",
                                        "00037400", "00374000", "03740000", "05500000"};
    struct pixel pixels[8 * 8];
    for (size_t i = 0; i < COUNT_OF(pixels); i++) {
        const uint8_t level = (uint8_t)(28 * (seven[i / 8][i % 8] - '0'));
        pixels[i] = (struct pixel)GREY(level);
    }
    struct digit digit;
    assert_ok(prepare_digit(&(struct picture){8, 8, pixels}, &digit));
    size_t widest = 0;
    for (size_t y = 0; y < DIGIT_SIDE; y++) {
        size_t inked = 0;
        for (size_t x = 0; x < DIGIT_SIDE; x++) {
            inked += digit.pixels[y * DIGIT_SIDE + x] > 0.5f;
        }
        widest = size_max(widest, inked);
    }
    assert_int_equal(widest, 20);
}

static void a_sliver_of_a_picture_is_handled(void **state) {
    (void)state;
    static const size_t sizes[][2] = {{1, 1}, {1, 700}, {700, 1}, {2, 3}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct scene scene = {"", sizes[i][0], sizes[i][1], GREY(100), {.size = 0}, GRAIN};
        struct digit digit;
        assert_fails(prepare_scene(&scene, -1, &digit), CONVOY_INVALID, "blank");
    }
}

/* The picture must not come from the allocator under test, so it lives here. */
static struct pixel framed_pixels[160 * 160];

static convoy_status prepare_framed(void *context) {
    (void)context;
    struct digit digit;
    return prepare_digit(&(struct picture){160, 160, framed_pixels}, &digit);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    const struct scene scene = {"", 160, 160, GREY(230), {40, 40, 80, 4, GREY(20)}, FRAMED | SLOPE};
    const struct picture picture = draw_scene(&scene, 5);
    memcpy(framed_pixels, picture.pixels, sizeof framed_pixels);
    convoy_release(picture.pixels);
    fail_each_allocation(prepare_framed, NULL);
}

int main(void) {
    set_default_model(&builtin_mnist8);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_digit_is_read_in_every_scene),
        cmocka_unit_test(a_scene_without_a_digit_is_blank),
        cmocka_unit_test(the_digit_fits_twenty_pixels_and_is_centred_by_mass),
        cmocka_unit_test(a_thumbnail_keeps_a_stroke_that_runs_right_across),
        cmocka_unit_test(a_sliver_of_a_picture_is_handled),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
