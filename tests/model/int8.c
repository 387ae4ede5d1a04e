/* Quantised graphs become the expected 8-bit steps, and keep their meaning. */
#include "dispatch/conv.h"
#include "tests/model/quantized_graph.h"

#include <math.h>
#include <stdio.h>

#define Q(in, numbers, out) "QuantizeLinear " in " " numbers " -> " out "; "
#define DQ(in, numbers, out) "DequantizeLinear " in " " numbers " -> " out "; "
#define QDQ(in, numbers, out) Q(in, numbers, out "_q") DQ(out "_q", numbers, out)
#define FINE "s128 u8/:120"
#define COARSE "s32 u8/:100"
#define SIGNED "s64 i8/:-9"
#define WEIGHTS(dims, name) DQ("i8/" dims ":~", ":.001953125", name)
#define BIAS(count, name) DQ("i32/" count ":~", ":.0009765625", name)
#define HUGE_BIAS(name) DQ("i32/2:2147467264,9000", ":.0000152587890625", name)

#define X "input i 1x8x6x6:~; " QDQ("i", FINE, "x")
#define CONV_FLOATS(in, out)                                                                       \
    WEIGHTS("8x8x3x3", out "_w")                                                                   \
    BIAS("8", out "_b") "Conv " in " " out "_w " out "_b -> " out " pads=[1,1,1,1]; "
#define CONV(in, numbers, out) CONV_FLOATS(in, out "_f") QDQ(out "_f", numbers, out)
#define OP(text, numbers, out) text " -> " out "_f; " QDQ(out "_f", numbers, out)
#define OP_WITH(text, attributes, numbers, out)                                                    \
    text " -> " out "_f " attributes "; " QDQ(out "_f", numbers, out)
#define HALVES "kernel_shape=[2,2] strides=[2,2]"
#define SILU(in, out)                                                                              \
    OP("Sigmoid " in, "s128 u8/:0", out "_g") OP("Mul " in " " out "_g", "s64 u8/:20", out)

/* Most graphs start with a QuantizeLinear step, and end with a DequantizeLinear one. */
#define BETWEEN(layers) "QuantizeLinear " layers " DequantizeLinear"

// clang-format off
static const struct {
    const char *layers, *graph;
} cases[] = {
    /* Layers. */
    {BETWEEN("Conv"), X CONV("x", COARSE, "y")},
    {BETWEEN("Conv Conv"), X CONV("x", SIGNED, "a") CONV("a", SIGNED, "y")},
    {BETWEEN("Conv") " Output", X DQ("u8/2x4x1x1:~", "2:.001953125,.00390625 u8/2:0,255", "w axis=0")
     OP_WITH("Conv x w 2:.5,-.25", "group=2", COARSE, "y")},
    {BETWEEN("Conv"), X Q("8x8x1x1:~", ":.0078125 i8/:0", "v") DQ("v", ":.0078125 i8/:0", "w")
     OP("Conv x w", COARSE, "y")},
    {BETWEEN("Conv+Clip"), X CONV_FLOATS("x", "a") OP("Clip a :-.25 :.5", COARSE, "y")},
    {BETWEEN("Conv+Relu+MaxPool"), X CONV_FLOATS("x", "a") "Relu a -> b;"
     OP_WITH("MaxPool b", HALVES, COARSE, "y")},
    {BETWEEN("Conv+Mul+Add"), X CONV_FLOATS("x", "a") "Mul :-2 a -> b;"
     OP("Add b 8x1x1:#", "s8 u8/:9", "y")},
    {BETWEEN("Conv+Sub MaxPool"), X CONV("x", COARSE, "a") DQ("u8/8x1x1:~", FINE, "c")
     OP("Sub c a", COARSE, "d") OP_WITH("MaxPool d", HALVES, COARSE, "y")},
    {BETWEEN("Conv+Mul MaxPool"), X CONV_FLOATS("x", "a") "Mul a 8x1x1:1,-1,2,-2,1,1,-1,-1 -> b;"
     OP_WITH("MaxPool b", HALVES, COARSE, "y")},
    {BETWEEN("Pad+Conv"), X OP("Pad x i64/8:0,0,1,0,0,0,2,1", FINE, "a") CONV("a", COARSE, "y")},
    {BETWEEN("Gemm+Relu"), X "Flatten x -> a;" WEIGHTS("5x288", "w") BIAS("5", "b")
     "Gemm a w b -> c transB=1;" OP("Relu c", COARSE, "y")},
    {BETWEEN("Conv MatMul+Add"), X CONV("x", COARSE, "a") "Flatten a -> b;"
     DQ("i8/288x2:~", "2:.001953125,.00390625", "w") OP("MatMul b w", COARSE, "c")
     DQ("i8/1x2:~", "s128", "d") OP("Add c d", "s16 u8/:128", "y")},
    {BETWEEN("MatMul"), X DQ("i8/3x6:~", "3:.001953125,.00390625,.0078125", "v axis=0")
     "Transpose v -> w;" OP("MatMul x w", COARSE, "y")},
    {BETWEEN("Conv+MaxPool+Requantize MatMul"), X CONV("x", COARSE, "a") "MaxPool a -> b " HALVES ";"
     OP("Flatten b", FINE, "c") WEIGHTS("72x2", "w") OP("MatMul c w", COARSE, "y")},
    {BETWEEN("MatMul+Add"), X WEIGHTS("6x6", "w") OP("MatMul x w", FINE, "a")
     OP("Add x a", COARSE, "y")},

    /* Without a rounding, or with a bias that no sum can hold, floats follow the sums. */
    {"QuantizeLinear Conv DequantizeLinear Output", X CONV_FLOATS("x", "y")},
    {"QuantizeLinear Conv DequantizeLinear Add QuantizeLinear DequantizeLinear Output",
     X WEIGHTS("2x8x1x1", "w") OP("Conv x w 2:.5,1e9", COARSE, "y")},
    {BETWEEN("DequantizeLinear Conv QuantizeLinear") " Output", X OP("Conv x 2x8x1x1:#", "s4", "y")},

    /* Sums and products. */
    {BETWEEN("Conv Conv+Add+Relu"), X CONV("x", SIGNED, "a") CONV("a", COARSE, "b")
     "Add a b -> c;" OP("Relu c", "s16 u8/:7", "y")},
    {BETWEEN("Conv Conv+Sub"), X CONV("x", SIGNED, "a") CONV("x", COARSE, "b")
     OP("Sub a b", COARSE, "y")},
    {BETWEEN("Conv+Add+Relu+MaxPool"), X CONV("x", COARSE, "a") DQ("u8/8x1x1:~", FINE, "c")
     OP("Add a c", SIGNED, "d") OP("Relu d", SIGNED, "e") OP_WITH("MaxPool e", HALVES, SIGNED, "y")},
    {BETWEEN("Conv Conv+Sigmoid+Mul Add+Tanh"), X CONV("x", COARSE, "a") CONV("a", COARSE, "b")
     SILU("b", "c") OP("Add a c", COARSE, "d") OP("Tanh d", FINE, "y")},
    {BETWEEN("Conv GlobalAveragePool Conv+HardSigmoid Mul"), X CONV("x", COARSE, "a")
     OP("GlobalAveragePool a", FINE, "b") CONV("b", FINE, "c") OP("HardSigmoid c", "s128", "d")
     OP("Mul a d", SIGNED, "y")},

    /* Tables. */
    {BETWEEN("Conv+Sigmoid+Mul"), X CONV("x", COARSE, "a") SILU("a", "y")},
    {BETWEEN("Add+Clip+Mul+Div"), X OP("Add x :3", "s32", "a") OP("Clip a :0 :6", "s32", "b")
     OP("Mul x b", COARSE, "c") OP("Div c :6", FINE, "y")},
    {BETWEEN("Requantize"), X QDQ("x", COARSE, "y")},
    {"QuantizeLinear DequantizeLinear", X OP("Identity x", FINE, "y")},
    {"QuantizeLinear LeakyRelu+Exp", X "LeakyRelu x -> a; Exp a -> y"},
    {BETWEEN("Conv+MaxPool Neg"), X CONV("x", COARSE, "a") OP_WITH("MaxPool a", HALVES, COARSE, "b")
     OP("Neg b", COARSE, "y")},
    {BETWEEN("Conv+Neg+MaxPool"), X CONV("x", COARSE, "a") OP("Neg a", COARSE, "b")
     OP_WITH("MaxPool b", HALVES, COARSE, "y")},

    /* Signed inputs and outputs. */
    {"Requantize Conv+Requantize Output", "input i i8/1x8x6x6:~;" DQ("i", SIGNED, "x")
     CONV_FLOATS("x", "a") Q("a", SIGNED, "y")},
    {"QuantizeLinear", "input i 9:~;" Q("i", SIGNED, "y")},
    {"Requantize MaxPool Requantize", "input i i8/1x1x4x4:~; MaxPool i -> y " HALVES},
    {BETWEEN("Conv+MaxPool"), X CONV_FLOATS("x", "a") Q("a", SIGNED, "b")
     "MaxPool b -> c " HALVES ";" DQ("c", SIGNED, "y")},

    /* Pools and the softmax. */
    {BETWEEN("Conv MaxPool AveragePool"), X CONV("x", COARSE, "a")
     OP_WITH("MaxPool a", "kernel_shape=[3,3] pads=[1,1,1,1]", COARSE, "b")
     OP_WITH("AveragePool b", "kernel_shape=[2,2] pads=[1,1,0,0]", COARSE, "y")},
    {"QuantizeLinear Conv ReduceMean", X CONV("x", COARSE, "a")
     "Slice a i64/1:0 i64/1:6 i64/1:1 -> b; ReduceMean b i64/2:2,3 -> y keepdims=0"},
    {BETWEEN("Conv Softmax"), X CONV("x", COARSE, "a")
     OP_WITH("Softmax a", "axis=1", "s128", "y")},

    /* Moves. A Concat's parts are rounded again where they are computed. */
    {BETWEEN("Conv Conv+Requantize"), X CONV("x", COARSE, "a") CONV("x", FINE, "b")
     OP_WITH("Concat a b", "axis=1", COARSE, "y")},
    {BETWEEN("Conv Conv Requantize"), X CONV("x", FINE, "a") CONV("a", COARSE, "b")
     OP_WITH("Concat a b", "axis=1", COARSE, "y")},
    {BETWEEN("Conv Conv"), X CONV("x", FINE, "a") "Split a -> b c axis=1;" QDQ("c", FINE, "d")
     WEIGHTS("3x4x1x1", "w") OP("Conv d w", FINE, "e") "Concat b d e -> y axis=1"},
    {BETWEEN("Conv+Requantize Conv Concat"), X CONV("x", FINE, "a")
     OP("Resize a - 4:1,1,2,2", FINE, "b") WEIGHTS("8x8x1x1", "w")
     OP_WITH("Conv x w", "pads=[3,3,3,3]", COARSE, "c") OP_WITH("Concat b c", "axis=1", COARSE, "y")},
    {BETWEEN("Conv+Sigmoid Conv+Sigmoid"), X CONV("x", FINE, "a") CONV("x", COARSE, "b")
     OP("Reshape a i64/3:1,8,36", FINE, "c") OP("Reshape b i64/3:1,8,36", COARSE, "d")
     OP_WITH("Concat c d", "axis=2", COARSE, "e") OP("Sigmoid e", "s128", "f")
     "Reshape f i64/4:1,8,12,6 -> y"},
};
// clang-format on

static void each_graph_becomes_its_layers(void **state) {
    (void)state;
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_model text = quantized_model(cases[i].graph, true);
        convoy_model *model;
        assert_ok(load_text_model(&text, NULL, &model));
        if (strcmp(layers_of(model), cases[i].layers) != 0) {
            print_error("case %zu has the layers\n  %s, not\n  %s\n", i, layers_of(model),
                        cases[i].layers);
            wrong++;
        }
        convoy_model_destroy(model);
        release_text_model(&text);
    }
    assert_int_equal(wrong, 0);
}

static void each_graph_gives_what_floats_give(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_against_floats(cases[i].graph);
    }
}

#define NEAR_A_HALF(weights) ":.1 u8/:0 " weights " :.3 i8/:0 :.06 u8/:0 -> y; "

/* Worked out by hand, with scales that are no powers of two. */
static void results_follow_the_specification(void **state) {
    (void)state;
    // clang-format off
    /* The floats are 0.3 * (-9, 0, 246) * 0.7 * (3, -2) + (2.1, 0), in steps of 0.4. */
    check_text("input i u8/1x1x3:0,9,255;" DQ("i", ":.3 u8/:9", "x") DQ("i8/2x1x1:4,-1", ":.7 i8/:1", "w")
               DQ("i32/2:10,0", ":.21", "b") "Conv x w b -> a;" Q("a", ":.4 i8/:-100", "y")
               "output y i8/1x2x3:-109,-95,127,-91,-100,-128");
    /* Rounding 1.4 and then 1 + 1.4 gives 2, where one rounding would give 3. */
    check_text("input i u8/1x1x1:14;" DQ("i", ":.1", "x") DQ("i8/1x1x1:1", ":1", "w")
               OP("Conv x w", ":1", "a") "Add a x -> b;" Q("b", ":1", "y") "output y u8/1x1x1:2");
    /* The quotient is 6.5 and rounds down, but a product with the inverse would be larger. */
    check_text("input x 2:.195,nan; Expand x i64/2:35,2 -> a;" Q("a", ":.03", "b")
               "ReduceMax b i64/1:0 -> y; output y u8/1x2:6,0");
    /* A mean that lies halfway goes to the even number. */
    check_text("input i u8/1x1x6:0,1,1,2,254,255;" DQ("i", ":.3", "x")
               "AveragePool x -> a kernel_shape=[2] strides=[2];" Q("a", ":.3", "y")
               "output y u8/1x1x3:0,2,254");
    /* The scale is so large that every exponential of the first row would vanish. */
    check_text("input i u8/2x3:0,0,0,255,0,255;" DQ("i", ":9", "x") "Softmax x -> a;"
               Q("a", ":.01", "y") "output y u8/2x3:33,33,33,50,0,50");
    /* Sums that 32 bits cannot hold are taken in floats. */
    check_text("input i u8/1x1:255;" DQ("i", ":1", "x") DQ("i8/1x1:127", ":1", "w")
               DQ("i32/1:2147483000", ":1", "b") "Gemm x w b -> a;" Q("a", ":1e7", "y")
               "output y u8/1x1:215");
    /* The ratio of the scales is just over a half, whether or not the weights are known. */
    check_text("input i u8/1x1:17; QLinearMatMul i " NEAR_A_HALF("i8/1x1:1") "output y u8/1x1:9");
    check_text("input i u8/1x1:17; input w i8/1x1:1; QLinearMatMul i " NEAR_A_HALF("w")
               "output y u8/1x1:9");
    /* The first channel is dead: the product of its scales is below the smallest float. */
    check_text("input i u8/1x1x2:10,20; QLinearConv i :.001 u8/:0 i8/2x1x1:127,100 2:1e-37,1"
               " i8/2:0,0 :.1 u8/:5 i32/2:3,200 -> y; output y u8/1x2x2:5,5,17,27");
    // clang-format on
}

/* Against the definition, to within the half step of its rounding. */
static void a_softmax_of_any_length_rounds_to_the_nearest(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 3, 16, 17, 130, 1000};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const size_t size = sizes[i / 2], rows = 3000 / size;
        const double scale = i % 2 ? 0.5 : 0.03125;
        struct text_model text =
            text_model("input i u8/%zux%zu:~;" DQ("i", ":%f", "x") "Softmax x -> a;" Q(
                           "a", ":.004 u8/:3", "y") "output y",
                       rows, size, scale);
        convoy_model *model;
        assert_ok(load_text_model(&text, NULL, &model));
        assert_string_equal(layers_of(model), "Softmax");
        struct tensors got = run_model(model, &text.inputs);
        for (size_t first = 0; first < rows * size; first += size) {
            double sum = 0;
            for (size_t at = first; at < first + size; at++) {
                sum += exp(scale * element_at(&text.inputs.at[0], at));
            }
            for (size_t at = first; at < first + size; at++) {
                const double share = exp(scale * element_at(&text.inputs.at[0], at)) / sum;
                assert_true(fabs(element_at(&got.at[0], at) - 3 - share / .004) < 0.501);
            }
        }
        text.outputs.at[0] = got.at[0];
        check_text_model_exactly(&text, "a softmax");
        release_outputs(&got);
        convoy_model_destroy(model);
        release_text_model(&text);
    }
}

/* As in MNIST-8, when it is quantised without preparation. */
static void a_pool_under_a_rising_table_needs_no_whole_image(void **state) {
    (void)state;
    // clang-format off
    const char *graph = X CONV("x", COARSE, "a") DQ("u8/8x1x1:~", FINE, "c") OP("Add a c", COARSE, "d")
        "MaxPool d -> e " HALVES ";" OP("Flatten e", "s16 u8/:9", "y");
    // clang-format on
    check_against_floats(graph);
    struct text_model text = quantized_model(graph, true);
    convoy_model *model;
    assert_ok(load_text_model_with(&text, (convoy_dispatcher_options){.kernel = "direct"}, &model));
    const convoy_layer *layer = convoy_model_layer(model, 1);
    assert_string_equal(layer->operators, "Conv+Add+MaxPool+Requantize");
    assert_true(layer->conv->plan.whole.quantized.has_table);
    assert_int_equal(layer->conv->plan.stages.passes & PASS_POOL, 0);
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void each_layer_states_its_type(void **state) {
    (void)state;
    struct text_model text =
        quantized_model(X CONV("x", COARSE, "a") OP("LpNormalization a", FINE, "y"), true);
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = convoy_model_layer(model, i);
        assert_int_equal(layer->type, layer->conv ? CONVOY_UINT8 : CONVOY_FLOAT32);
    }
    convoy_model_destroy(model);
    release_text_model(&text);
}

static struct text_model open_model(const char *graph, const char *shape) {
    char text[4096];
    snprintf(text, sizeof text, QDQ("i", FINE, "x") "%s; input i %s:~ Nx8xHxW", graph, shape);
    return quantized_model(text, true);
}

static void a_reshaped_model_equals_a_load(void **state) {
    (void)state;
    // clang-format off
    static const char *const graphs[] = {
        CONV("x", COARSE, "a") SILU("a", "b") CONV("b", SIGNED, "c") OP("Add b c", COARSE, "y"),
        /* The pool tiles only some sizes, and the residual has the layer's shape only at one. */
        CONV("x", COARSE, "a") OP_WITH("MaxPool a", HALVES " ceil_mode=1", COARSE, "b") SILU("b", "y"),
        OP("GlobalMaxPool x", FINE, "g") CONV("x", COARSE, "a") OP("Add a g", COARSE, "y"),
        CONV("x", COARSE, "a") CONV("a", FINE, "b") OP_WITH("Concat a b", "axis=1", SIGNED, "y"),
        OP("GlobalAveragePool x", FINE, "a") "Flatten a -> b;" WEIGHTS("8x2048", "w")
            OP("MatMul b w", FINE, "c") WEIGHTS("2048x3", "v") "MatMul c v -> y",
        /* A constant that follows from the shape must not end up with the shared weights. */
        "Shape i -> shape start=3; Cast shape -> width to=1;" CONV("x", COARSE, "a")
            OP("Div a width", FINE, "y"),
        /* With this bias the sums might overflow, which only the weights can tell. */
        WEIGHTS("2x8x1x1", "w") HUGE_BIAS("b") "Conv x w b -> y",
        WEIGHTS("2x8x1x1", "w") HUGE_BIAS("b") OP("Conv x w b", COARSE, "y"),
        WEIGHTS("2x8x1x1", "w") "Conv x w -> a;" OP("Add a 2x1x1:32767.75,1", COARSE, "y"),
        /* With these weights they cannot. */
        DQ("i8/2x8x1x1:0,0,0,0,0,0,0,1,9,8,7,6,5,4,3,2", ":.001953125", "w") HUGE_BIAS("b")
            OP("Conv x w b", COARSE, "y"),
        /* The weights are also read as floats. */
        WEIGHTS("8x8x1x1", "w") OP("Conv x w", FINE, "a") "Exp a -> b; Conv b w -> y",
        Q("x", SIGNED, "a") "QLinearConv a " SIGNED " i8/8x8x1x1:~ :.002 i8/:0 " SIGNED " i32/8:~ -> y",
    };
    // clang-format on
    static const char *const shapes[] = {"1x8x6x6", "3x8x7x9", "1x8x1x1"};
    for (size_t i = 0; i < COUNT_OF(graphs) * COUNT_OF(shapes); i++) {
        convoy_model *model = NULL;
        for (size_t turn = 0; turn < COUNT_OF(shapes); turn++) {
            const char *graph = graphs[i / COUNT_OF(shapes)];
            struct text_model text = open_model(graph, shapes[(i + turn) % COUNT_OF(shapes)]);
            convoy_model *fresh, *next = NULL;
            assert_ok(load_text_model(&text, NULL, &fresh));
            if ((model ? convoy_model_reshape(model, text.inputs.at, 1, &next)
                       : load_text_model(&text, NULL, &next)) != CONVOY_OK) {
                fail_msg("%s\n%s", graph, convoy_last_error());
            }
            convoy_model_destroy(model);
            model = next;
            struct tensors got = run_model(model, &text.inputs);
            struct tensors expected = run_model(fresh, &text.inputs);
            assert_tensor(&got.at[0], &expected.at[0], graph);
            release_outputs(&got);
            release_outputs(&expected);
            convoy_model_destroy(fresh);
            release_text_model(&text);
        }
        convoy_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_graph_becomes_its_layers),
        cmocka_unit_test(each_graph_gives_what_floats_give),
        cmocka_unit_test(results_follow_the_specification),
        cmocka_unit_test(a_softmax_of_any_length_rounds_to_the_nearest),
        cmocka_unit_test(a_pool_under_a_rising_table_needs_no_whole_image),
        cmocka_unit_test(each_layer_states_its_type),
        cmocka_unit_test(a_reshaped_model_equals_a_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
