/* What the passes leave of a graph, and that they never change its result. */
#include "tests/model/trial.h"

#include <stdio.h>

#define IMAGE "input x 1x4x6x6:~; "
#define CONV(in, out) "Conv " in " 4x4x3x3:~ 4:~ -> " out " pads=[1,1,1,1]; "
#define POINTWISE(in, out) "Conv " in " 4x4x1x1:~ 4:~ -> " out "; "
#define NORM(in, out) "BatchNormalization " in " 4:~ 4:~ 4:~ 4:# -> " out "; "
#define POOL(in, out) "MaxPool " in " -> " out " kernel_shape=[2,2] strides=[2,2]; "

/* Each graph computes y from values named a, b, c and so on. */
static const struct {
    const char *graph, *layers;
} cases[] = {
    {IMAGE CONV("x", "a") "Add a 4x1x1:~ -> b; Relu b -> c;" POOL("c", "y"),
     "Conv+Add+Relu+MaxPool Output"},
    {IMAGE CONV("x", "a") NORM("a", "b") POOL("b", "c") "Clip c :0 :0.5 -> y",
     "Conv+BatchNormalization+MaxPool+Clip Output"},
    {IMAGE CONV("x", "a") "Mul 1x4x1x1:~ a -> b; Sub :1 b -> c; Dropout c -> d; Div d :4 -> y",
     "Conv+Mul+Sub+Dropout+Div Output"},
    {IMAGE CONV("x", "a") CONV("a", "b") "Add a b -> c; Relu c -> y", "Conv Conv+Add+Relu Output"},
    /* The residual is computed after the convolution that takes it. */
    {IMAGE CONV("x", "a") CONV("x", "b") "Relu b -> c; Add a c -> d;" POOL("d", "y"),
     "Conv+Relu Conv+Add MaxPool Output"},
    {IMAGE "Pad x i64/8:0,0,1,0,0,0,2,1 -> a;" CONV("a", "y"), "Pad+Conv Output"},
    {IMAGE "ConvTranspose x 4x4x2x2:~ -> a strides=[2,2];" NORM("a", "b") "Relu b -> y",
     "Reorder ConvTranspose+BatchNormalization+Relu Output"},
    {"input x 2x5:~; MatMul x 5x4:~ -> a; Add a 4:~ -> b;" NORM("b", "c") "Relu c -> y",
     "MatMul+Add+BatchNormalization+Relu"},
    {"input x 9:~; Add x x -> a; Relu a -> y", "Add+Relu"},

    {IMAGE CONV("x", "a") "Sigmoid a -> b; Mul a b -> c; HardSigmoid c -> d; Mul d c -> y",
     "Conv+Swish HardSwish Output"},
    {"input x 99:~; Mul x :9 -> a; Add :3 a -> b; Clip b :0 :6 -> c; Mul c a -> d; Div d :6 -> y",
     "Mul HardSwish"},
    {"input x 9:~; Add x :3 -> b; Clip b :0 :6 -> c; Mul c :0.16666667 -> d; Mul x d -> y",
     "HardSwish"},
    {IMAGE CONV("x", "a") "LeakyRelu a -> b;" POOL("b", "y"), "Conv+MaxPool+LeakyRelu Output"},
    {IMAGE CONV("x", "a") "Tanh a -> b;" POOL("b", "y"), "Conv+MaxPool Tanh Output"},
    {IMAGE CONV("x", "a") "Add a x -> b; Clip b :-1 :2 -> c; Gelu c -> d; Relu d -> y",
     "Reorder Conv+Add+Clip+Gelu Relu Output"},
    {IMAGE CONV("x", "a") "HardSigmoid a -> b alpha=.3 beta=.1; Mul b a -> y",
     "Conv+HardSwish Output"},
    {IMAGE CONV("x", "a") "PRelu a 4x1x1:~ -> b;" POOL("b", "y"), "Conv+PRelu+MaxPool Output"},
    {IMAGE CONV("x", "a") "PRelu a :-.5 -> y", "Conv+PRelu Output"},
    {IMAGE CONV("x", "a") "Swish a -> b;" POOL("b", "c") "Relu c -> y",
     "Conv+Swish+MaxPool Relu Output"},
    {IMAGE CONV("x", "a") "Div a :1.41421356 -> b; Erf b -> c; Add c :1 -> d; Mul a d -> e;"
                          "Mul e :0.5 -> y",
     "Conv+Gelu Output"},
    {"input x 9:~; Mul :.70710678 x -> b; Erf b -> c; Add :1 c -> d; Div x :2 -> e; Mul d e -> y",
     "Gelu"},
    {"input x 9:~; Mul x x -> a; Mul a x -> b; Mul b :.044715 -> c; Add c x -> d;"
     "Mul :.79788456 d -> e; Tanh e -> f; Add f :1 -> g; Mul g :.5 -> h; Mul x h -> y",
     "Gelu"},
    {IMAGE CONV("x", "a") "Softplus a -> b; Tanh b -> c; Mul a c -> y", "Conv+Mish Output"},
    {"input x 9:~; Exp x -> a; Add :1 a -> b; Log b -> c; Tanh c -> d; Mul d x -> y", "Mish"},

    /* What a pointwise convolution takes over before it. */
    {IMAGE NORM("x", "a") "Mul a 4x1x1:~ -> b; Relu b -> c;" POINTWISE("c", "y"),
     "BatchNormalization+Mul+Relu+Conv Output"},
    {IMAGE CONV("x", "a") "GlobalAveragePool a -> b; Mul b a -> c;" POINTWISE("c", "y"),
     "Conv GlobalAveragePool Mul+Conv Output"},
    {IMAGE CONV("x", "a") "Relu a -> b;" POINTWISE(
         "b", "c") "AveragePool c -> y kernel_shape=[2,2] strides=[2,2]",
     "Conv+Relu AveragePool Conv Output"},

    /* Channels that are joined and split without copies. */
    {IMAGE CONV("x", "a")
         CONV("a", "b") "Concat a b -> c axis=1; Conv c 4x8x1x1:~ -> d; Concat a b d -> y axis=1",
     "Conv Conv Conv Output"},
    {IMAGE
     "Conv x 16x4x1x1:~ -> a; Split a i64/2:8,8 -> b c axis=1; Conv c 8x8x1x1:~ -> d; Relu d -> e;"
     "Add c e -> f; Concat b c f -> y axis=1",
     "Conv Conv+Relu Add Output"},
    {IMAGE CONV("x", "a") CONV("a", "b") "Concat a b -> c axis=1; Reshape c i64/5:1,2,4,6,6 -> d;"
                                         "Transpose d -> e perm=[0,2,1,3,4]; Reshape e "
                                         "i64/4:1,8,6,6 -> f; Conv f 4x8x1x1:~ -> y",
     "Conv Conv Concat Conv Output"},

    /* What must not fuse, or be overwritten. */
    {IMAGE POINTWISE("x", "a") "AveragePool a -> y kernel_shape=[2,2] strides=[2,2] pads=[1,1,0,0] "
                               "count_include_pad=1",
     "Conv AveragePool Output"},
    {IMAGE "Add x 4x1x1:~ -> a; Relu a -> b; Mul b 4x1x1:~ -> c;" POINTWISE("c", "y"),
     "Add+Relu Mul+Conv Output"},
    {IMAGE CONV("x", "a") "LeakyRelu a -> b alpha=-2.;" POOL("b", "y"),
     "Conv+LeakyRelu+MaxPool Output"},
    {IMAGE CONV("x", "a") POOL("a", "b") "Swish b -> y", "Conv+MaxPool Swish Output"},
    {IMAGE CONV("x", "a") POOL("a", "b") "PRelu b 4x1x1:~ -> y", "Conv+MaxPool PRelu Output"},
    {IMAGE CONV("x", "a") "PRelu a 6:~ -> y", "Conv PRelu Output"},
    {IMAGE CONV("x", "a") "Sigmoid a -> b; Add b 4x1x1:~ -> y", "Conv+Sigmoid Add Output"},
    {IMAGE CONV("x", "a") "HardSigmoid a -> y alpha=0. beta=0.", "Conv HardSigmoid Output"},
    {"input x 9:~; Div x :1.5 -> b; Erf b -> c; Add c :1 -> d; Mul x d -> e; Mul e :0.5 -> y",
     "Div Erf Add Mul Mul"},
    {"input x 1:~; Exp 9:~ -> a; Add a 9:~ -> b; Mul b x -> y", "Mul"},
    {"input x 9:~; Exp x -> a; Sigmoid a -> b; Mul b x -> y", "Exp Sigmoid Mul"},
    {"input x 9:~; Exp x -> a; Sigmoid a -> b; Mul a b -> c; Sub c a -> y", "Exp Swish Sub"},
    {"input x 9:~; Sigmoid x -> a; Mul x a -> b; Sub b a -> y", "Sigmoid Mul Sub"},
    {"input x 9:~; Add x :3 -> b; Clip b :0 :3 -> c; Mul c x -> d; Div d :6 -> y",
     "Add+Clip Mul Div"},
    {"input x 9:~; Add x :3 -> b; Clip b :0 :6 -> c; Mul c x -> d; Div :6 d -> y",
     "Add+Clip Mul Div"},
    {"input x 9:~; Add x 1x1:3 -> b; Clip b :0 :6 -> c; Mul c x -> d; Div d :6 -> y",
     "Add+Clip Mul Div"},
    {"input x 9:~; Exp x -> a; Identity a -> b; Neg b -> c; Div c a -> y", "Exp Neg Div"},
    {"input x 9:~; Exp x -> a; Concat a x -> b axis=0; Neg b -> c; Concat c a -> y axis=0",
     "Exp Concat Neg Concat"},
    {IMAGE "constant w 4x4x1x1:~; Conv x w -> a;" NORM("a", "b") "Conv b w -> y",
     "Conv+BatchNormalization Conv Output"},
    {IMAGE CONV("x", "a") "Relu a -> b; Mul a b -> y", "Conv Relu Mul Output"},
    {IMAGE CONV("x", "a") "Add a a -> y", "Conv Add Output"},
    {IMAGE CONV("x", "a") "Relu a -> b; Add b 4x1x1:~ -> y", "Conv+Relu Add Output"},
    {IMAGE CONV("x", "a") "Add a 6:~ -> y", "Conv Add Output"},
    {IMAGE CONV("x", "a") "BatchNormalization a 4x6x6:~ 4x6x6:~ 4x6x6:~ 4x6x6:# -> y spatial=0",
     "Conv BatchNormalization BatchNormalization Output"},
    {IMAGE CONV("x", "a") "Div a :0 -> y", "Conv Div Output"},
    {IMAGE CONV("x", "a") "Clip a :1 :2 -> b; Clip b :-2 :-1 -> y", "Conv+Clip Clip Output"},
    {IMAGE CONV("x", "a") "MaxPool a -> y kernel_shape=[3,3] strides=[2,2]", "Conv MaxPool Output"},
    {IMAGE CONV("x", "a") "MaxPool a -> y kernel_shape=[4,4] strides=[4,4] ceil_mode=1",
     "Conv MaxPool Output"},
    {IMAGE "Pad x i64/8:0,0,1,0,0,0,0,0 :1 -> a;" CONV("a", "y"), "Pad Pad Conv Output"},

    /* What takes no step at all. */
    {"input x 1x6x6x4:~; Transpose x -> a perm=[0,3,1,2];" CONV(
         "a", "b") "Transpose b -> c perm=[0,2,3,1]; Sigmoid c -> d; Transpose d -> e "
                   "perm=[0,3,1,2];" CONV("e", "f") "Transpose f -> y perm=[0,2,3,1]",
     "Conv Sigmoid Conv"},
    {IMAGE CONV("x", "a") "Shape a -> b; Gather b i64/:0 -> c; Unsqueeze c i64/1:0 -> d;"
                          "Concat d i64/1:-1 -> e axis=0; Reshape a e -> f; MatMul f 144x3:~ -> y",
     "Conv MatMul"},
    {"input x 1x9:~; Exp x -> a; Tanh x -> b; Sqrt a -> c; Concat a b -> y axis=1", "Exp Tanh"},
};

static void each_graph_becomes_its_layers(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_model text = text_model("%s; output y", cases[i].graph);
        convoy_model *model;
        assert_ok(load_text_model(&text, NULL, &model));
        assert_string_equal(layers_of(model), cases[i].layers);
        convoy_model_destroy(model);
        release_text_model(&text);
    }
}

/* Gathering a whole axis in order changes nothing, but no pass looks through it. So putting one
 * after each node gives the graph as written. */
static void spell_out(const char *graph, char *text, size_t size) {
    text[0] = '\0';
    for (const char *arrow; (arrow = strstr(graph, "-> "));) {
        const char name = arrow[3], *end = arrow + strcspn(arrow, ";");
        const size_t used = strlen(text);
        snprintf(text + used, size - used,
                 "%.*s-> raw_%c%.*s; Shape raw_%c -> shape_%c; Reshape raw_%c i64/2:1,-1 -> row_%c;"
                 "Gather row_%c i64/2:0,0 -> twice_%c; Gather twice_%c i64/:1 -> flat_%c;"
                 "Reshape flat_%c shape_%c -> %c",
                 (int)(arrow - graph), graph, name, (int)(end - arrow - 4), arrow + 4, name, name,
                 name, name, name, name, name, name, name, name, name);
        graph = end;
    }
}

static void no_pass_changes_a_result(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char plain_graph[4096];
        spell_out(cases[i].graph, plain_graph, sizeof plain_graph);
        seed_random(i);
        struct text_model plain = text_model("%s; output y", plain_graph);
        seed_random(i);
        struct text_model fused = text_model("%s; output y", cases[i].graph);
        convoy_model *model;
        assert_ok(load_text_model(&plain, NULL, &model));
        assert_null(strchr(layers_of(model), '+'));
        fused.outputs = run_model(model, &plain.inputs);
        check_text_model(&fused, cases[i].graph);
        release_outputs(&fused.outputs);
        convoy_model_destroy(model);
        release_text_model(&plain);
        release_text_model(&fused);
    }
}

static void an_output_is_not_fused_away(void **state) {
    (void)state;
    check_text("input x 1x1x2:-1,2; Conv x 1x1x1:3 -> a; Relu a -> y;"
               "output a 1x1x2:-3,6; output y 1x1x2:0,6; output y 1x1x2:0,6");
}

static void a_fused_relu_keeps_nan(void **state) {
    (void)state;
    check_text("input x 1x1x2:nan,-1; Conv x 1x1x1:1 -> a; Relu a -> y; output y 1x1x2:nan,0");
    check_text("input x 1x1:nan; MatMul x 1x1:1 -> a; Relu a -> y; output y 1x1:nan");
    check_text("input x 2:nan,-1; Add x x -> a; Relu a -> y; output y 2:nan,0");
}

static size_t scratch_of(const char *graph) {
    struct text_model text = text_model("input x 1x1x1024:~; %s; output y", graph);
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    const size_t bytes = convoy_model_scratch_bytes(model);
    convoy_model_destroy(model);
    release_text_model(&text);
    return bytes;
}

static void memory_is_reused(void **state) {
    (void)state;
    assert_int_equal(scratch_of("Exp x -> a; Neg a -> b; Add b x -> c; Tanh c -> y"), 0);
    assert_in_range(scratch_of("Softmax x -> a; Softmax a -> b; Softmax b -> c; Softmax c -> d;"
                               "Softmax d -> y"),
                    2 * 4096, 2 * 4096 + 64);
}

static void a_convolution_writes_over_its_residual(void **state) {
    (void)state;
    assert_in_range(scratch_of("Exp x -> a; Conv a 1x1x1:~ -> b; Relu b -> c; Conv c 1x1x1:~ -> d;"
                               "Add a d -> e; ReduceMax e -> y"),
                    2 * 4096, 3 * 4096 - 1);
}

static void a_layer_on_channel_slices_runs_only_in_its_model(void **state) {
    (void)state;
    struct text_model text = text_model(IMAGE CONV("x", "a") "Concat a a -> y axis=1; output y");
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    static float input[4 * 6 * 6], output[4 * 6 * 6];
    assert_int_equal(convoy_conv_run(convoy_model_layer(model, 0)->conv, input, output, NULL),
                     CONVOY_UNSUPPORTED);
    assert_non_null(strstr(convoy_last_error(), "convoy_model_run_layer"));
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void a_crowd_of_live_values_keeps_apart(void **state) {
    (void)state;
    static char nodes[1 << 15], names[1 << 13];
    for (int i = 1; i <= 700; i++) {
        sprintf(nodes + strlen(nodes), "Add x i32/:%d -> v%d;", i, i);
        sprintf(names + strlen(names), " v%d", i);
    }
    struct text_model text =
        text_model("input x i32/1:0; %s Sum%s -> y; output y i32/1:245350", nodes, names);
    check_text_model(&text, "a crowd");
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_graph_becomes_its_layers),
        cmocka_unit_test(no_pass_changes_a_result),
        cmocka_unit_test(an_output_is_not_fused_away),
        cmocka_unit_test(a_fused_relu_keeps_nan),
        cmocka_unit_test(memory_is_reused),
        cmocka_unit_test(a_convolution_writes_over_its_residual),
        cmocka_unit_test(a_layer_on_channel_slices_runs_only_in_its_model),
        cmocka_unit_test(a_crowd_of_live_values_keeps_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
