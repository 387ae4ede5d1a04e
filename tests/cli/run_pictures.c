/* Pictures as inputs. The model is an Identity, so its output is the tensor that it was given. */
#include "cli/formats/tensor_file.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/tensor.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"

#include <math.h>
#include <png.h>

static void save_pictures(void) {
    expect_exit(0, "echo P3 2 1 255  10 20 30  40 50 60 >two.ppm; echo P2 2 1 255 7 9 >grey.pgm;"
                   "echo P2 2 2 255 1 2 3 4 >square.pgm; echo P2 6 2 255 $(seq 12) >wide.pgm;"
                   "echo P2 7 5 255 $(for i in $(seq 0 34); do echo $((i * i * 7 %% 256)); done) "
                   ">busy.pgm; printf 'P5 2 1 65535\\n\\0\\0\\12\\12' >dark.pgm");
    struct pixel pixels[] = {{255, 0, 0, 255}, {0, 100, 0, 0}};
    save_png("alpha.png", &(struct picture){2, 1, pixels}, PNG_FORMAT_RGBA);
}

static void save_identity(const char *shape, int type) {
    save_model("m.onnx",
               (struct one_node){.op_type = "Identity", .a_shape = shape, .a_type = type});
}

static const struct example {
    const char *declared;
    int type;
    const char *words, *shape;
    double values[12];
} examples[] = {
    /* Layouts. */
    {"1x3x1x2", CONVOY_UINT8, "two.ppm", "1x3x1x2", {10, 40, 20, 50, 30, 60}},
    {"?x1x2x3", CONVOY_UINT8, "two.ppm", "1x1x2x3", {10, 20, 30, 40, 50, 60}},
    {"?x?x?x3", CONVOY_INT32, "two.ppm", "1x1x2x3", {10, 20, 30, 40, 50, 60}},
    {"?x?x?x?", CONVOY_UINT8, "two.ppm", "1x3x1x2", {10, 40, 20, 50, 30, 60}},
    {NULL, CONVOY_UINT8, "two.ppm", "1x3x1x2", {10, 40, 20, 50, 30, 60}},
    {"3x?x?", CONVOY_UINT8, "two.ppm", "3x1x2", {10, 40, 20, 50, 30, 60}},
    {"?x?x3", CONVOY_UINT8, "two.ppm", "1x2x3", {10, 20, 30, 40, 50, 60}},
    {"?x?x?x?", CONVOY_UINT8, "two.ppm --layout nhwc", "1x1x2x3", {10, 20, 30, 40, 50, 60}},
    {"?x2x2", CONVOY_UINT8, "square.pgm", "1x2x2", {1, 2, 3, 4}},
    {"2x2", CONVOY_UINT8, "square.pgm", "2x2", {1, 2, 3, 4}},
    {"?x4", CONVOY_UINT8, "square.pgm", "1x4", {1, 2, 3, 4}},
    /* Channels. */
    {"1x1x1x2", CONVOY_UINT8, "two.ppm", "1x1x1x2", {18, 48}},
    {"?x?x3", CONVOY_UINT8, "grey.pgm", "1x2x3", {7, 7, 7, 9, 9, 9}},
    {"?x?x3", CONVOY_UINT8, "two.ppm --channels BGR", "1x2x3", {30, 20, 10, 60, 50, 40}},
    {"?x?x4", CONVOY_UINT8, "alpha.png --channels bgr", "1x2x4", {0, 0, 255, 255, 0, 100, 0, 0}},
    {"?x?x3", CONVOY_UINT8, "alpha.png", "1x2x3", {255, 0, 0, 0, 100, 0}},
    {"1x1x4", CONVOY_UINT8, "alpha.png --layout hwc", "1x1x4", {255, 0, 0, 128}},
    {"?x?", CONVOY_UINT8, "dark.pgm", "1x2", {0, 10}},
    /* Arithmetic. */
    {"?x?", CONVOY_FLOAT32, "grey.pgm", "1x2", {7 / 255.0, 9 / 255.0}},
    {"?x?", CONVOY_FLOAT32, "grey.pgm --scale 1/2 --mean -1 --std 2", "1x2", {2.25, 2.75}},
    {"?x?", CONVOY_FLOAT16, "grey.pgm --scale .5", "1x2", {3.5, 4.5}},
    {"?x?", CONVOY_INT8, "grey.pgm --mean 128", "1x2", {-121, -119}},
    {"?x?", CONVOY_UINT8, "grey.pgm --scale .4", "1x2", {3, 4}},
    {"?x?x3",
     CONVOY_FLOAT32,
     "two.ppm --channels bgr --scale 1 --mean '[1, 2, 3]' --std 1,2,7",
     "1x2x3",
     {29, 9, 1, 59, 24, 37 / 7.0}},
    /* Batches. */
    {"?x1x1x2", CONVOY_UINT8, "grey.pgm two.ppm", "2x1x1x2", {7, 9, 18, 48}},
    {"2x1x1x2", CONVOY_UINT8, "a=two.ppm a=grey.pgm", "2x1x1x2", {18, 48, 7, 9}},
    {"2x1x1x2", CONVOY_UINT8, "grey.pgm", "2x1x1x2", {7, 9, 7, 9}},
    /* Sizes. Pillow 12 gives the same values. */
    {"1x1x2x2", CONVOY_UINT8, "wide.pgm --fit crop", "1x1x2x2", {3, 4, 9, 10}},
    {"1x2x3", CONVOY_UINT8, "busy.pgm --layout nhw", "1x2x3", {68, 120, 191, 99, 123, 163}},
    {"?x?",
     CONVOY_UINT8,
     "busy.pgm --shape 2x3 --filter bicubic",
     "2x3",
     {60, 115, 200, 103, 119, 166}},
    {"1x9",
     CONVOY_UINT8,
     "busy.pgm --layout hw --filter bicubic",
     "1x9",
     {60, 95, 88, 83, 159, 100, 145, 206, 211}},
    {"2x2", CONVOY_UINT8, "busy.pgm --crop 2/4", "2x2", {162, 180, 164, 132}},
    {"2x?", CONVOY_UINT8, "busy.pgm", "2x2", {83, 166, 108, 146}},
};

static void each_picture_becomes_the_right_tensor(void **state) {
    (void)state;
    save_pictures();
    for (const struct example *example = examples; example < examples + COUNT_OF(examples);
         example++) {
        save_identity(example->declared, example->type);
        expect_exit(0, "convoy run m.onnx --output-dir . --input %s", example->words);
        convoy_tensor *tensor;
        char dims[DIMS_TEXT_BYTES];
        assert_ok(load_tensor("output_0.npy", &tensor));
        assert_string_equal(format_dims(tensor, dims), example->shape);
        for (size_t i = 0; i < tensor_elements(tensor); i++) {
            const double value = tensor_value(tensor, tensor->data, i);
            if (fabs(value - example->values[i]) > 1e-6) {
                fail_msg("%s in %s: element %zu is %g", example->words, dims, i, value);
            }
        }
        convoy_release(tensor);
    }
}

static void it_says_what_it_did(void **state) {
    (void)state;
    save_pictures();
    save_identity("?x3x2x2", CONVOY_FLOAT32);
    expect_exit(0, "cat busy.pgm | convoy run m.onnx --input /dev/stdin alpha.png --output-dir . "
                   "--crop .5 --mean .5 --std 1,2,3 --json");
    assert_string_equal(
        reported(),
        "convoy: /dev/stdin: 7x5 pixels, resized to 5x4 (bilinear), cropped to the central 2x2\n"
        "convoy: alpha.png: 2x1 pixels, resized to 8x4 (bilinear), cropped to the central 2x2; its "
        "transparency is ignored\n"
        "convoy: input \"a\": float32 2x3x2x2, NCHW, RGB, scale 1/255, mean 0.5, std 1,2,3\n");
    assert_non_null(printed_json());
    expect_exit(0, "convoy run m.onnx --input two.ppm --output-dir . --mean 124,116,104");
    assert_contains(reported(), "add --scale 1");
}

static void pictures_and_tensors_go_by_name_or_in_order(void **state) {
    (void)state;
    static const char *const spellings[] = {"square.pgm ones.pb", "b=ones.pb square.pgm",
                                            "ones.pb a=square.pgm"};
    save_pictures();
    save_model("sub.onnx", (struct one_node){.op_type = "Sub", .a_shape = "?x?", .b_shape = "2"});
    save_tensor_proto("ones.pb", "", "2", (float[]){1, 1});
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        expect_exit(0, "convoy run sub.onnx --scale 1 --output-dir . --input %s", spellings[i]);
        convoy_tensor *tensor;
        assert_ok(load_tensor("output_0.npy", &tensor));
        assert_memory_equal(tensor->data, ((float[]){0, 1, 2, 3}), 4 * sizeof(float));
        convoy_release(tensor);
    }
    expect_refusal("no input left for grey.pgm",
                   "convoy run sub.onnx --output-dir . --input square.pgm ones.pb grey.pgm");
}

static void an_open_size_that_fails_is_rounded(void **state) {
    (void)state;
    save_pictures();
    struct one_node add = {
        .op_type = "Add", .a_shape = "?x1x?x?", .b_shape = "32", .b_values = (float[40]){0}};
    save_model("m.onnx", add);
    expect_exit(0, "convoy run m.onnx --output-dir . --input busy.pgm grey.pgm");
    assert_contains(reported(), "nearest multiples of 32");
    assert_contains(printed(), "float32 2x1x32x32");
    add.b_shape = "40";
    save_model("m.onnx", add);
    expect_refusal("--shape chooses", "convoy run m.onnx --output-dir . --input busy.pgm");
    expect_exit(0, "convoy run m.onnx --output-dir . --input busy.pgm --shape 1x1x2x40");
}

static void check_takes_pictures_too(void **state) {
    (void)state;
    save_pictures();
    expect_exit(0, "convoy check " BUILTIN_MODEL " --input busy.pgm --mean .1 --json");
    assert_int_equal(number_in(printed_json(), "passed"), 2);
    assert_contains(reported(), "1x1x28x28, NCHW, grey, scale 1/255, mean 0.1");
}

static void what_does_not_fit_is_named(void **state) {
    (void)state;
    static const struct {
        const char *declared;
        int type;
        const char *words, *cause;
    } cases[] = {
        {"1x16x8x8", 0, "two.ppm", "two.ppm does not suit the input \"a\": its shape 1x16x8x8"},
        {"?x10", 0, "two.ppm", "shape <?>x10 is not"},
        {"1x3x0x8", 0, "two.ppm", "shape 1x3x0x8 is not"},
        {"1x3x8x8", 0, "two.ppm --layout nhwc", "picture in NHWC"},
        {"1x3x8x8", CONVOY_BOOL, "two.ppm", "it is bool"},
        {"1x3x8x8", 0, "two.ppm two.ppm", "1 picture at a time, not 2"},
        {"1x1x8x8", 0, "two.ppm --mean 0,0,0", "1 channel, but --mean has 3"},
        {"1x3x8x8", 0, "c=two.ppm", "no input \"c\"; its inputs are: a"},
        {"1x3x8x8", 0, "two.ppm --shape 1x3x9x9", "takes the shape 1x3x8x8"},
        {"1x3x8x8", 0, "two.ppm --shape c=1x3x8x8", "each --shape"},
        {"1x3x99999x99999", 0, "two.ppm", "above the limit"},
        {"?x?", CONVOY_UINT8, "grey.pgm --mean 8", "-1, does not fit uint8: see --scale"},
        {"?x?", 0, "cut.png", "cut.png: cannot decode the PNG"},
        {"?x?", 0, "a.gif", "save the picture as PNG"},
        {"?x?", 0, "a.pb --std 2", "--std is for pictures"},
    };
    save_pictures();
    save_tensor_proto("a.pb", "", "1x1", (float[]){1});
    expect_exit(0, "head -c 30 alpha.png >cut.png; echo GIF89a and the rest >a.gif");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        save_identity(cases[i].declared, cases[i].type);
        expect_refusal(cases[i].cause, "convoy run m.onnx --output-dir none --input %s",
                       cases[i].words);
    }
    assert_int_not_equal(access("none", F_OK), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_picture_becomes_the_right_tensor),
        cmocka_unit_test(it_says_what_it_did),
        cmocka_unit_test(pictures_and_tensors_go_by_name_or_in_order),
        cmocka_unit_test(an_open_size_that_fails_is_rounded),
        cmocka_unit_test(check_takes_pictures_too),
        cmocka_unit_test(what_does_not_fit_is_named),
    };
    return run_in_scratch_folder(tests);
}
