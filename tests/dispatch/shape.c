#include "core/size.h"
#include "dispatch/check/random_request.h"
#include "dispatch/shape_text.h"
#include "tests/support/test.h"

#include <stdio.h>

static void every_spelling_gives_the_one_form(void **state) {
    (void)state;
    const char *const mnist = "1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1";
    const char *const rows[][2] = {
        {mnist, mnist},
        {"1x8x14x14,p=2,f=5,k=16", mnist},
        {" 1 X 8 x 14x14 , K = 16,F=5x5,\tp=2x2x2x2,\r\n", mnist},
        {"\xEF\xBB\xBF"
         "1\xC3\x97"
         "8x14x14,\xC2\xA0k=16,,f=05,p=2",
         mnist},
        {"2x4x9x8,k=6,f=3x2,s=2x1,p=1x2x3x4,d=1x2,g=2",
         "2x4x9x8,k=6,f=3x2,s=2x1,p=1x2x3x4,d=1x2,g=2"},
        {"1x1x9x9,k=1,f=1,p=0x3", "1x1x9x9,k=1,f=1x1,s=1,p=0x3x0x3,d=1,g=1"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        convoy_conv_shape shape;
        char text[CONVOY_SHAPE_TEXT_BYTES];
        assert_ok(convoy_conv_shape_parse(rows[i][0], &shape));
        assert_string_equal(convoy_conv_shape_format(&shape, text), rows[i][1]);
    }
}

static void numbers_go_to_the_right_fields(void **state) {
    (void)state;
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse("1x32x300x400,k=48,f=6x7,s=8x9,p=10x11x12x13,d=14x15,g=16",
                                      &shape));
    const convoy_conv_shape expected = {1, 32, 300, 400, 48, 6,  7,  8,
                                        9, 10, 11,  12,  13, 14, 15, 16};
    assert_memory_equal(&shape, &expected, sizeof shape);
}

static void random_shapes_survive_the_round_trip(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        const convoy_conv_shape shape = convoy_random_shape(seed);
        char text[CONVOY_SHAPE_TEXT_BYTES];
        convoy_conv_shape again;
        assert_ok(convoy_conv_shape_parse(convoy_conv_shape_format(&shape, text), &again));
        assert_memory_equal(&shape, &again, sizeof shape);
    }
}

static void the_longest_text_fits(void **state) {
    (void)state;
    size_t numbers[sizeof(convoy_conv_shape) / sizeof(size_t)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        numbers[i] = SIZE_MAX - i;
    }
    convoy_conv_shape shape;
    memcpy(&shape, numbers, sizeof shape);
    char text[CONVOY_SHAPE_TEXT_BYTES];
    assert_contains(convoy_conv_shape_format(&shape, text), ",g=18446744073709551600");
}

static void each_mistake_is_named(void **state) {
    (void)state;
    const char *const rows[][2] = {
        {"", "NxCxHxW"},
        {"8x14x14,k=1,f=1", "NxCxHxW"},
        {"1x1x8x14x14,k=1,f=1", "NxCxHxW"},
        {"1x8x14x14;k=1;f=1", "NxCxHxW"},
        {"1x8x14x14,f=1", "k=OUTPUT_CHANNELS is missing"},
        {"1x8x14x14,k=1", "f=HxW is missing"},
        {"1x8x14x14,k=1,f=1,stride=2", "\"stride=2\" is none of"},
        {"1x8x14x14,k=1,f=1,k=2", "k= is given twice"},
        {"1x8x14x14,k=1,f=1,p=-1", "\"p=-1\" should be"},
        {"1x8x14x14,k=1,f=1,p=1x2x3", "p=TxLxBxR"},
        {"1x8x14x14,k=1.5,f=1", "\"k=1.5\" should be"},
        {"1x8x14x14,k=1,f=1,s=0", "\"s=0\" must be at least 1"},
        {"1x8x0x14,k=1,f=1", "height is 0"},
        {"1x8x14x14,k=6,f=1,g=4", "4 groups do not divide"},
        {"1x8x14x14,k=1,f=5,d=4", "spans 17x17"},
        {"18446744073709551617x1x1x1,k=1,f=1", "batch is too large"},
        {"1x65536x65536x65536,k=1,f=1", "input image is too large"},
        {"1x1x1x1,k=1,f=1,p=9223372036854775808", "input image is too large"},
        {"1x65536x1x1,k=65536,f=1", "weights is too large"},
        {"1x1x1024x1024,k=4096,f=1", "output image is too large"},
        {"2147483647x1024x1024x1024,k=1024,f=1", "operation count overflows"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        convoy_conv_shape shape;
        assert_fails(convoy_conv_shape_parse(rows[i][0], &shape), CONVOY_INVALID, rows[i][1]);
        assert_contains(convoy_last_error(), rows[i][0]);
    }
}

static void commands_take_fusion_among_the_items(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"1x2x8x8,k=2,f=3", "plain"},
        {"1x2x8x8, ReLU ,k=2,f=3,residual", "residual+clamp"},
        {"1x2x8x8,k=2,f=3,pool = 2x3,p=1,gelu_tanh,relu6", "clamp+gelu_tanh+pool2x3"},
        {"1x2x8x8,k=2,f=3,prelu,pool=2", "prelu+pool2x2"},
        {"1x2x8x8,k=2,f=3,relu,INT8", "int8"},
        {"1x2x8x8,int8,k=2,f=3,swish,residual", "int8+residual+table"},
        {"1x2x8x8,k=2,f=3,wide,table,rescale,pool=2,int8", "int8+wide+rescale+table+pool2x2"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct conv_description conv;
        struct conv_request request;
        char text[FUSION_TEXT_BYTES];
        assert_ok(convoy_read_conv_text(rows[i][0], &conv));
        assert_ok(convoy_described_request(&conv, &request));
        assert_string_equal(convoy_fusion_text(&request, text), rows[i][1]);
        assert_int_equal(conv.has_fusion, i > 0);
        assert_int_equal(convoy_conv_shape_parse(rows[i][0], &conv.shape) == CONVOY_OK, i == 0);
    }
}

static void every_activation_goes_by_its_name(void **state) {
    (void)state;
    for (convoy_activation kind = 1; convoy_activation_facts(kind); kind++) {
        char text[64];
        snprintf(text, sizeof text, "1x2x8x8,k=2,f=3,%s", convoy_activation_facts(kind)->name);
        struct conv_description conv;
        assert_ok(convoy_read_conv_text(text, &conv));
        assert_int_equal(conv.fusion.activation, kind);
    }
}

static void each_mistake_in_fusion_is_named(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"1x2x8x8,k=2,f=3,selu", "relu6, swish, "},
        {"1x2x8x8,k=2,f=3,relu,relu6", "\"relu6\" is the second"},
        {"1x2x8x8,k=2,f=3,gelu,swish", "\"swish\" is the second"},
        {"1x2x8x8,k=2,f=3,relu=1", "takes no value"},
        {"1x2x8x8,k=2,f=3,pool", "should be pool=SIZE"},
        {"1x2x8x8,k=2,f=3,pool=2x0", "should be pool=SIZE"},
        {"1x2x8x8,k=2,f=3,pool=7", "larger than the 6x6 output"},
        {"1x2x8x8,k=2,f=3,int8,int8", "\"int8\" is the second"},
        {"1x2x8x8,k=2,f=3,int8=1", "takes no value"},
        {"1x2x8x8,k=2,f=3,uint8", "nor of int8"},
        {"1x2x8x8,k=2,f=3,wide", "only with int8"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct conv_description conv;
        assert_fails(convoy_read_conv_text(rows[i][0], &conv), CONVOY_INVALID, rows[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_one_form),
        cmocka_unit_test(numbers_go_to_the_right_fields),
        cmocka_unit_test(random_shapes_survive_the_round_trip),
        cmocka_unit_test(the_longest_text_fits),
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(commands_take_fusion_among_the_items),
        cmocka_unit_test(every_activation_goes_by_its_name),
        cmocka_unit_test(each_mistake_in_fusion_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
