/* The scales and zero points of a model's inputs and outputs. */
#include "convoy/model_quantization.h"
#include "tests/model/trial.h"

#include <stdio.h>

static const struct {
    const char *model, *input, *output;
} cases[] = {
    {"input x 2:#; QuantizeLinear x :.5 u8/:3 -> q; DequantizeLinear q :2 u8/:7 -> y", "u8 0.5 3",
     "u8 2 7"},
    {"input x i8/2:#; DequantizeLinear x :.25 i8/:-9 -> f; Relu f -> r; QuantizeLinear r :4 -> y",
     "i8 0.25 -9", "u8 4 0"},
    {"input x u8/1x1x2:#; QLinearConv x 1:2 u8/1:1 i8/1x1x1:1 :1 i8/:0 :3 i8/:-4 -> y", "u8 2 1",
     "i8 3 -4"},
    {"input x u8/1x2x3:#; Transpose x -> t; QLinearSigmoid t :2 - :.5 -> s domain=com.microsoft;"
     "Flatten s -> y",
     "u8 2 0", "u8 0.5 0"},
    {"input x u8/2:#; DequantizeLinear x :2 -> a; DequantizeLinear x :2 -> b; Add a b -> y",
     "u8 2 0", "none"},
    {"input x u8/2:#; DequantizeLinear x :2 -> a; DequantizeLinear x :3 -> b;"
     "Concat a b -> y axis=0",
     "none", "none"},
    {"input x 2:#; QuantizeLinear x :2 -> q; DequantizeLinear q :2 -> f; Add f x -> y", "none",
     "none"},
    {"input x u8/1x2:#; DequantizeLinear x 2:# -> y", "none", "none"},
    {"input x i32/2:#; DequantizeLinear x :2 -> y", "none", "none"},
    {"input x 2:#; DynamicQuantizeLinear x -> y s z", "none", "none"},
    {"input x 2:#; Relu x -> y", "none", "none"},
    /* Operators that take a float copy of bytes add no scale of their own. */
    {"input x u8/1x1x2:#; MaxPool x -> y kernel_shape=[2]", "none", "none"},
    {"input x i8/1x1x2:#; ReduceMin x -> y", "none", "none"},
    {"input x u8/1x1x2:#; Resize x - 3:1,1,2 -> y mode=linear", "none", "none"},
    {"input x u8/1x1x4:#; MaxPool x -> a kernel_shape=[2];"
     "QLinearConv a :2 u8/:1 i8/1x1x1:1 :1 i8/:0 :3 i8/:-4 -> b; MaxPool b -> c kernel_shape=[2];"
     "Resize c - 3:1,1,2 -> y",
     "u8 2 1", "i8 3 -4"},
};

static void assert_quantization(const convoy_tensor_quantization *got, const char *expected) {
    char text[64] = "none";
    if (got) {
        snprintf(text, sizeof text, "%s %g %d", got->type == CONVOY_INT8 ? "i8" : "u8", got->scale,
                 (int)got->zero_point);
    }
    assert_string_equal(text, expected);
}

static void a_port_has_the_numbers_that_its_nodes_agree_on(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_model text = text_model("%s; output y", cases[i].model);
        convoy_model *model;
        assert_ok(load_text_model(&text, NULL, &model));
        assert_quantization(convoy_model_input_quantization(model, 0), cases[i].input);
        assert_quantization(convoy_model_output_quantization(model, 0), cases[i].output);
        assert_null(convoy_model_input_quantization(model, 1));
        assert_null(convoy_model_output_quantization(model, 1));
        convoy_model_destroy(model);
        release_text_model(&text);
    }
}

static void a_reshaped_model_has_them_too(void **state) {
    (void)state;
    struct text_model text = text_model("input x u8/1x1x2:# Nx1xW; QLinearConv x :2 u8/:1 "
                                        "i8/1x1x1:1 :1 i8/:0 :3 u8/:4 -> y; output y");
    const convoy_tensor longer = {.name = "x", .rank = 3, .dims = (size_t[]){2, 1, 9}};
    convoy_model *first, *second;
    assert_ok(load_text_model(&text, NULL, &first));
    assert_ok(convoy_model_reshape(first, &longer, 1, &second));
    convoy_model_destroy(first);
    assert_quantization(convoy_model_input_quantization(second, 0), "u8 2 1");
    assert_quantization(convoy_model_output_quantization(second, 0), "u8 3 4");
    convoy_model_destroy(second);
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_has_the_numbers_that_its_nodes_agree_on),
        cmocka_unit_test(a_reshaped_model_has_them_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
