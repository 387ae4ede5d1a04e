/* The words of a command line: sweeps, ties and descriptors. */
#include "study/layers/layers.h"
#include "core/size.h"
#include "tests/support/test.h"

static void each_word_gives_its_layers_in_order(void **state) {
    (void)state;
    static const struct {
        const char *word;
        size_t count, index;
        const char *shape;
    } cases[] = {
        {"1x8x9x9,k=4,f=3,RELU", 1, 0, "1x8x9x9,k=4,f=3x3,s=1,p=0,d=1,g=1,relu"},
        {"1x{16, 32,64}x28x28,k={1,2},f=3", 6, 3, "1x32x28x28,k=2,f=3x3,s=1,p=0,d=1,g=1"},
        {"1x{4..100*3,5}x8x8,k=c,f=1", 4, 2, "1x36x8x8,k=36,f=1x1,s=1,p=0,d=1,g=1"},
        {"1x8x{7..20..6}xh,k=3c/2,f=1,g=C/2", 3, 2, "1x8x19x19,k=12,f=1x1,s=1,p=0,d=1,g=4"},
        {"1x2x5x5,k=c*4,p=same,f={3,2x7},d=1x2", 2, 1, "1x2x5x5,k=8,f=2x7,s=1,p=0x6x1x6,d=1x2,g=1"},
        {"1x1x4x4,k=1,f=1,{,swish,pool=2}", 3, 2, "1x1x4x4,k=1,f=1x1,s=1,p=0,d=1,g=1,pool=2x2"},
        {"1x{1..1000}x1x1,k=1,f=1", 1000, 999, "1x1000x1x1,k=1,f=1x1,s=1,p=0,d=1,g=1"},
        {"mb1ic64ih56oc64oh56kh3ph1", 1, 0, "1x64x56x56,k=64,f=3x3,s=1,p=1,d=1,g=1"},
        {"ic3ih224oc64oh112kh7sh2ph3", 1, 0, "2x3x224x224,k=64,f=7x7,s=2,p=3,d=1,g=1"},
        {"MB1IC3IH224OC8OH112KH3SH2", 1, 0, "1x3x224x224,k=8,f=3x3,s=2,p=0x0x1x1,d=1,g=1"},
        {"mb1ic8ih56oc8oh28kh1sh2", 1, 0, "1x8x56x56,k=8,f=1x1,s=2,p=0,d=1,g=1"},
        {"g4mb1_ic8oc8_ih9kh3dh1ph2_iw7kw1n\"a\"", 1, 0,
         "1x8x9x7,k=8,f=3x1,s=1,p=2x0x2x0,d=2x1,g=4"},
        {"mb1ic8iw50oc8ow50kw5", 1, 0, "1x8x1x50,k=8,f=1x5,s=1,p=0x2x0x2,d=1,g=1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layer_list list = {0};
        assert_ok(convoy_read_layers(&list, cases[i].word));
        assert_int_equal(list.count, cases[i].count);
        assert_string_equal(list.layers[cases[i].index].text, cases[i].shape);
        convoy_release_layers(&list);
    }
}

static void a_bad_word_is_refused_with_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"1x{1..1001}x1x1,k=1,f=1", "has 1001 layers, but a study takes at most 1000"},
        {"{1..9999999999}x{1..9999999999}x{1..99}x1,k=1,f=1", "at most 1000"},
        {"1x{8,16x4x4,k=1,f=1", "lacks its }"},
        {"1x{8,{4}}x4x4,k=1,f=1", "lacks its }"},
        {"1x{8..4}x4x4,k=1,f=1", "\"8..4\" should be a rising range"},
        {"1x{1..4..0}x4x4,k=1,f=1", "rising range"},
        {"1x{0..4*2}x4x4,k=1,f=1", "rising range"},
        {"1x1x4x4,k=1,f={3,5}", "1x1x4x4,k=1,f=5\": the filter spans 5x5"},
        {"1x3x4x4,k=c/2,f=1", "k= is not a whole number for 3 channels"},
        {"1x3x4x4,k=1,f=1,table", "only with int8"},
        {"1x3x4x4", "k=OUTPUT_CHANNELS is missing"},
        {"resnet.onnx", "\"resnet.onnx\" is neither a SHAPE"},
        {"mb1ic8ih9oc8", "ih, kh and sh must be at least 1"},
        {"mb1ic8ih9oc8kh3oh2", "oh2 is too small"},
        {"mb1ic8id9oc8kd3", "no 3-D"},
        {"mb1ic8ih9oc8kh3zz1", "cannot read \"zz1\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct layer_list list = {0};
        assert_int_not_equal(convoy_read_layers(&list, cases[i][0]), CONVOY_OK);
        assert_contains(convoy_last_error(), cases[i][1]);
        convoy_release_layers(&list);
    }
}

static void the_limit_is_for_all_words_together(void **state) {
    (void)state;
    struct layer_list list = {0};
    assert_ok(convoy_read_layers(&list, "1x{1..600}x1x1,k=1,f=1"));
    assert_fails(convoy_read_layers(&list, "1x{1..600}x2x2,k=1,f=1"), CONVOY_INVALID,
                 "at most 1000");
    convoy_release_layers(&list);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_word_gives_its_layers_in_order),
        cmocka_unit_test(a_bad_word_is_refused_with_its_cause),
        cmocka_unit_test(the_limit_is_for_all_words_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
