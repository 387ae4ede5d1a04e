/* Casts, float16 models and 8-bit tensors, and the accuracy of the functions of one value. */
#include "core/types.h"
#include "tests/model/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 601 /* two pieces, and a part of a vector */
};

static const struct type {
    const char *name;
    convoy_type number;
    double lowest, values; /* of an integer type that can wrap here */
} types[] = {{"f32", CONVOY_FLOAT32, 0, 0},  {"f16", CONVOY_FLOAT16, 0, 0},
             {"i64", CONVOY_INT64, 0, 0},    {"i32", CONVOY_INT32, 0, 0},
             {"i8", CONVOY_INT8, -128, 256}, {"u8", CONVOY_UINT8, 0, 256},
             {"bool", CONVOY_BOOL, 0, 0}};

/* By the definition, and for finite results only. */
static double nearest_half(double x) {
    const int step = (fabs(x) < 0x1p-14 ? -14 : ilogb(x)) - 10;
    return ldexp(rint(ldexp(x, -step)), step);
}

static double cast_to(struct type type, double x) {
    if (is_float_type(type.number)) {
        return type.number == CONVOY_FLOAT16 ? nearest_half(x) : x;
    }
    if (type.number == CONVOY_BOOL) {
        return x != 0;
    }
    x = trunc(x);
    return type.values > 0 ? x - floor((x - type.lowest) / type.values) * type.values : x;
}

/* Gives a tensor of the text, which has the right size, elements of a type from these values. */
static void fill(convoy_tensor *tensor, struct type type, const double *values) {
    void *data = (void *)tensor->data;
    for (size_t i = 0; i < element_count(tensor); i++) {
        const double value = cast_to(type, values[i]);
        if (type.number == CONVOY_FLOAT32) {
            ((float *)data)[i] = (float)value;
        } else {
            const int64_t bits =
                type.number == CONVOY_FLOAT16 ? half_of_float((float)value) : (int64_t)value;
            memcpy((char *)data + i * type_bytes(type.number), &bits, type_bytes(type.number));
        }
    }
}

static void every_type_casts_to_every_other(void **state) {
    (void)state;
    for (size_t pair = 0; pair < COUNT_OF(types) * COUNT_OF(types); pair++) {
        const struct type from = types[pair / COUNT_OF(types)], to = types[pair % COUNT_OF(types)];
        struct text_model text = text_model("input x %s/%d:#; Cast x -> y to=%d; output y %s/%d:#",
                                            from.name, COUNT, to.number, to.name, COUNT);
        double values[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            values[i] = cast_to(from, i % 7 ? (double)random_size(0, 40000) / 4 - 5000 : 0);
        }
        fill(&text.inputs.at[0], from, values);
        fill(&text.outputs.at[0], to, values);
        char context[32];
        snprintf(context, sizeof context, "%s to %s", from.name, to.name);
        check_text_model(&text, context);
        release_text_model(&text);
    }
}

static void every_float16_converts_exactly_and_ties_go_to_even(void **state) {
    (void)state;
    for (uint16_t half = 0; half < 0x7C00; half++) {
        const int exponent = half >> 10, fraction = half & 1023;
        const float value =
            ldexpf((float)(exponent ? 1024 + fraction : 2 * fraction), exponent - 25);
        const float tie = value + ldexpf(1, (exponent ? exponent : 1) - 26);
        assert_true(float_of_half(half) == value && float_of_half(half | 0x8000) == -value);
        assert_int_equal(half_of_float(-value), half | 0x8000);
        assert_int_equal(half_of_float(nextafterf(tie, 0)), half);
        assert_int_equal(half_of_float(tie), half + half % 2);
        assert_int_equal(half_of_float(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_int_equal(half_of_float(1e30F), 0x7C00);
    assert_true(float_of_half(0xFC00) == -INFINITY && isnan(float_of_half(half_of_float(NAN))));
}

static void assert_halves(const convoy_model *model, const struct text_model *text) {
    assert_int_equal(convoy_model_input(model, 0)->type, CONVOY_FLOAT16);
    struct tensors outputs = run_model(model, &text->inputs);
    assert_tensor(&outputs.at[0], &text->outputs.at[0], "float16");
    release_outputs(&outputs);
}

/* 0x3C00 is 1, and 0x4000 is 2. In between, values pass the largest float16. */
#define HALF_NETWORK                                                                               \
    "Conv x f16/1x1x1x1:0x7800 -> a; Cast a -> b to=1; Add b :-32768 -> c;"                        \
    "Relu c -> d; Conv d 1x1x1x1:0x1p-15 -> e; Cast e -> y to=10;"

static void a_float16_model_fuses_and_reshapes(void **state) {
    (void)state;
    struct text_model first = text_model("input x f16/1x1x1x2:0,0x4200 1x1x1xW;" HALF_NETWORK
                                         "output y f16/1x1x1x2:0,0x4000");
    struct text_model second = text_model(
        "input x f16/1x1x1x3:0x4000,0x3C00,0x4200; output y f16/1x1x1x3:0x3C00,0,0x4000");
    convoy_model *model, *reshaped;
    assert_ok(load_text_model(&first, NULL, &model));
    assert_string_equal(layers_of(model), "Input Conv+Identity+Add+Relu Conv+Identity Output");
    assert_halves(model, &first);
    assert_ok(convoy_model_reshape(model, second.inputs.at, 1, &reshaped));
    assert_halves(reshaped, &second);
    convoy_model_destroy(reshaped);
    convoy_model_destroy(model);
    release_text_model(&second);
    release_text_model(&first);
}

static void float16_weights_may_be_an_input(void **state) {
    (void)state;
    check_text("input x f16/1x1x2:0x3C00,0x4000; input w f16/1x1x1:0xC000; Conv x w -> y;"
               "output y f16/1x1x2:0xC000,0xC400; output w f16/1x1x1:0xC000");
}

/* A rewrite may put a float32 constant first. */
static void a_rewritten_node_still_gives_float16(void **state) {
    (void)state;
    check_text(
        "input x f16/1:0; Swish x -> a alpha=2.; Sigmoid x -> s; Mul s x -> b; Mean x x -> c;"
        "output a f16/1:0; output b f16/1:0; output c f16/1:0");
}

static void bytes_take_one_byte_of_scratch_each(void **state) {
    (void)state;
    struct text_model text = text_model(
        "input x u8/100x100:#; Add x x -> a; Clip a u8/:1 -> b; Transpose b -> y; output y");
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    assert_in_range(convoy_model_scratch_bytes(model), 10000, 10200);
    convoy_model_destroy(model);
    release_text_model(&text);
}

static double selu(double x) {
    return 1.05070102 * (x < 0 ? 1.67326319 * expm1(x) : x);
}

static double celu(double x) {
    return x < 0 ? expm1(x) : x;
}

static double mish(double x) {
    return x * tanh(log1p(exp(x)));
}

static double softsign(double x) {
    return x / (1 + fabs(x));
}

static void functions_are_within_a_few_units_in_the_last_place(void **state) {
    (void)state;
    static const struct {
        const char *op;
        double (*exact)(double);
        double largest;
    } functions[] = {{"Sin", sin, 1e9},      {"Cos", cos, 1e9},    {"Tan", tan, 1e9},
                     {"Asin", asin, 2},      {"Acos", acos, 2},    {"Atan", atan, 3e38},
                     {"Sinh", sinh, 88},     {"Cosh", cosh, 88},   {"Asinh", asinh, 3e38},
                     {"Acosh", acosh, 3e38}, {"Atanh", atanh, 2},  {"Expm1", expm1, 88},
                     {"Log1p", log1p, 3e38}, {"Round", rint, 1e9}, {"Selu", selu, 1e9},
                     {"Celu", celu, 1e9},    {"Mish", mish, 80},   {"Softsign", softsign, 1e9}};
    for (size_t k = 0; k < COUNT_OF(functions); k++) {
        struct text_model text =
            text_model("input x %d:#; %s x -> y; output y %d:#", COUNT, functions[k].op, COUNT);
        float *x = (float *)text.inputs.at[0].data, *y = (float *)text.outputs.at[0].data;
        float scales[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            const double size = 1e-6 * pow(functions[k].largest / 1e-6, (double)i / (COUNT - 1));
            x[i] = (float)(i % 2 ? -size : size);
            y[i] = (float)functions[k].exact(x[i]);
            scales[i] = fabsf(y[i]);
        }
        check_text_model_closely(&text, scales, functions[k].op);
        release_text_model(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_casts_to_every_other),
        cmocka_unit_test(every_float16_converts_exactly_and_ties_go_to_even),
        cmocka_unit_test(a_float16_model_fuses_and_reshapes),
        cmocka_unit_test(float16_weights_may_be_an_input),
        cmocka_unit_test(a_rewritten_node_still_gives_float16),
        cmocka_unit_test(bytes_take_one_byte_of_scratch_each),
        cmocka_unit_test(functions_are_within_a_few_units_in_the_last_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
