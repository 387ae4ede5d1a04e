/* The MNIST test set through `convoy eval`, against ONNX Runtime's scores for the zoo's model. */
#include "cli/formats/tensor_file.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/tensor.h"
#include "tests/cli/support/shell.h"

#include <math.h>

#define TEST_SET "shared/mnist/t10k-images-idx3-ubyte.gz shared/mnist/t10k-labels-idx1-ubyte.gz"

static bool in_full;

static void assert_scores_match(size_t images, double bound) {
    convoy_tensor *ours, *theirs;
    assert_ok(load_tensor("scores.npy", &ours));
    assert_ok(load_tensor("shared/mnist/mnist-8-t10k-logits.npy", &theirs));
    assert_int_equal(tensor_elements(ours), 10 * images);
    for (size_t image = 0; image < images; image++) {
        const float *got = (const float *)ours->data + 10 * image;
        const float *wanted = (const float *)theirs->data + 10 * image;
        double largest = 0;
        for (size_t i = 0; i < 10; i++) {
            largest = fmax(largest, fabsf(wanted[i]));
        }
        for (size_t i = 0; i < 10; i++) {
            if (!(fabsf(got[i] - wanted[i]) <= bound * largest)) {
                fail_msg("image %zu, score %zu: %.9g, not %.9g", image, i, got[i], wanted[i]);
            }
        }
    }
    convoy_release(ours);
    convoy_release(theirs);
}

static void assert_convolutions_ran_on(const char *family) {
    size_t i, matches = 0;
    json_t *layer;
    json_array_foreach(json_object_get(printed_json(), "layers"), i, layer) {
        matches += strncmp(text_in(layer, "kernel"), family, strlen(family)) == 0;
    }
    assert_int_equal(matches, 2);
}

static void the_zoo_model_is_right_under_every_family_and_instruction_set(void **state) {
    (void)state;
    static const char *const families[] = {"naive", "im2col", "winograd", "direct"};
    skip_without("shared/mnist");
    const size_t images = in_full ? 10000 : 10;
    const char *isas[4];
    const size_t isa_count = usable_isas(isas);
    for (size_t isa = 0; isa < isa_count; isa++) {
        /* The naive kernel is slow, and the same under every set. */
        for (size_t family = isa > 0; family < COUNT_OF(families); family++) {
            expect_exit(0,
                        "CONVOY_TUNING=off CONVOY_ISA=%s CONVOY_KERNEL=%s convoy eval " TEST_SET
                        " --model " ZOO_MODEL " --limit %zu --scores scores.npy --json",
                        isas[isa], families[family], images);
            assert_string_equal(text_in(printed_json(), "isa"), isas[isa]);
            assert_convolutions_ran_on(families[family]);
            assert_int_equal(number_in(printed_json(), "total"), images);
            if (in_full) {
                assert_int_equal(number_in(printed_json(), "correct"), 9890);
            }
            assert_scores_match(images, strcmp(families[family], "winograd") == 0 ? 1e-4 : 1e-5);
        }
    }
}

static void the_built_in_model_is_as_accurate(void **state) {
    (void)state;
    skip_without("shared/mnist");
    expect_exit(0, "convoy eval " TEST_SET " --json %s", in_full ? "" : "--limit 100");
    assert_contains(text_in(printed_json(), "model"), "built-in");
    assert_true(number_in(printed_json(), "correct") >= (in_full ? 9890 : 98));
}

static void an_nhwc_model_is_evaluated(void **state) {
    (void)state;
    skip_without("shared/mnist");
    expect_exit(0, "convoy eval " TEST_SET
                   " --model shared/models/mnist-keras2onnx/model.onnx --limit 20 --json");
    assert_true(number_in(printed_json(), "correct") >= 18);
}

int main(int argc, char **argv) {
    in_full = argc > 1 && strcmp(argv[1], "full") == 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_zoo_model_is_right_under_every_family_and_instruction_set),
        cmocka_unit_test(the_built_in_model_is_as_accurate),
        cmocka_unit_test(an_nhwc_model_is_evaluated),
    };
    return run_in_scratch_folder(tests);
}
