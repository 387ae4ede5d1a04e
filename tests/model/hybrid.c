/* The layers of networks that mix convolutions with normalisation and attention: what they fuse
 * into, that fusing keeps their results, and their accuracy. */
#include "tests/model/trial.h"

#include <math.h>
#include <stdio.h>

#define IMAGE "input x 1x8x6x6:~; Conv x 8x8x1x1:~ -> i; "
#define TOKENS "input x 2x9x8:~; "
#define HEADS "input x 2x3x21x5:~; input k 2x3x5x7:~; input v 2x3x7x4:~; "
#define LAYER_NORM(in, axes)                                                                       \
    "ReduceMean " in " " axes " -> a; Sub " in " a -> b; Pow b :2 -> c; ReduceMean c " axes        \
    " -> d; Add d :1e-6 -> e; Sqrt e -> f; Div b f -> g; "
#define CLASS_TOKEN                                                                                \
    "MatMul x 8x8:~ -> a; LayerNormalization a 8:~ -> b; MatMul b 8x8:~ -> c; Add c 8:~ -> d;"     \
    "Gelu d -> e; Add e a -> f; Gather f i64/:-2 -> y axis=1"

/* Each graph computes y from values that have one letter for a name. */
static const struct {
    const char *graph, *layers;
} cases[] = {
    {TOKENS LAYER_NORM("x", "i64/1:-1") "Mul g 8:~ -> h; Add h 8:~ -> j; Gelu j -> y",
     "LayerNormalization+Mul+Add+Gelu"},
    {IMAGE LAYER_NORM("i", "i64/1:1") "Mul 8x1x1:~ g -> h; Add h 8x1x1:~ -> y",
     "Conv LayerNormalization+Mul+Add Output"},
    {TOKENS LAYER_NORM("x", "i64/2:1,2") "Mul g 9x8:~ -> y", "LayerNormalization Mul"},
    {TOKENS "Mul x x -> a; ReduceMean a i64/1:2 -> b; Add :1e-6 b -> c; Sqrt c -> d;"
            "Reciprocal d -> e; Mul x e -> f; Mul f 8:~ -> y",
     "RMSNormalization+Mul"},
    {IMAGE "Reshape i i64/3:0,2,-1 -> a; InstanceNormalization a 2:~ 2:~ -> b;"
           "Reshape b i64/4:1,8,6,6 -> c; Mul c 8x1x1:~ -> d; Add d 8x1x1:~ -> e; Relu e -> y",
     "Conv GroupNormalization+Mul+Add+Relu GroupNormalization+Mul+Add+Relu Output"},
    {IMAGE "Transpose i -> a perm=[0,2,3,1]; MatMul a 8x16:~ -> b; Add b 16:~ -> c; Gelu c -> d;"
           "MatMul d 16x8:~ -> e; Transpose e -> f perm=[0,3,1,2]; Mul 8x1x1:~ f -> g;"
           "Add g i -> h; Transpose h -> y perm=[0,2,3,1]",
     "Conv MatMul+Add+Gelu MatMul+Mul+Add"},
    {TOKENS "Reshape x i64/2:18,8 -> a; Gemm a 8x8:~ 8:~ -> b; Reshape b i64/3:2,9,8 -> c;"
            "Add x c -> y",
     "Gemm+Add"},
    {HEADS "Mul x :.5 -> a; Mul :.7 k -> b; MatMul a b -> c; Div c :3 -> d; Softmax d -> e;"
           "MatMul e v -> f; Transpose f -> y perm=[0,2,1,3]",
     "Attention"},
    {HEADS "Einsum x k -> a equation=bhid,bhdj->bhij; Softmax a -> b;"
           "Einsum b v -> y equation=b...ij,b...jd->b...id",
     "Attention Output"},
    {HEADS "MatMul x k -> a; Add 3x21x7:~ a -> b; Softmax b -> c axis=3; MatMul c v -> y",
     "Attention Output"},
    {TOKENS "Transpose x -> a perm=[0,2,1]; MatMul x a -> b; Softmax b -> c; MatMul c x -> y",
     "Attention"},
    /* MobileViT's patches take one copy, and a class token leaves the other rows out. */
    {IMAGE "Reshape i i64/4:24,2,3,2 -> a; Transpose a -> b perm=[0,2,1,3];"
           "Reshape b i64/4:1,8,9,4 -> c; Transpose c -> d perm=[0,3,2,1]; MatMul d 8x5:~ -> y",
     "Conv Reorder MatMul"},
    {TOKENS CLASS_TOKEN, "Reorder MatMul LayerNormalization MatMul+Add Gelu Add"},

    /* Parallel branches. The merged bias is an Add. */
    {IMAGE "Conv i 8x1x1x1:~ 8:~ -> a group=8; BatchNormalization i 8:~ 8:~ 8:~ 8:# -> b;"
           "Add a b -> c; Conv i 8x1x3x3:~ -> d group=8 pads=[1,1,1,1]; Sub c d -> e;"
           "Mul e 8x1x1:~ -> f; Add i f -> g; Relu g -> y",
     "Conv Conv+Add+Relu Output"},
    {IMAGE "Conv i 4x4x1x3:~ -> a group=2 strides=[2,2] dilations=[1,2] pads=[0,2,0,1];"
           "Conv i 4x4x3x3:~ 4:~ -> b group=2 strides=[2,2] dilations=[2,2] pads=[2,2,2,1];"
           "Add a b -> y",
     "Conv Conv+Add Output"},
    {"input x 2x4x9:~; Conv x 4x2x3:~ -> a group=2 pads=[2,0]; Mul x 4x1:~ -> b; Add a b -> y",
     "Conv+Add Output"},
    /* Two outputs for each channel: the first step doubles the input. */
    {IMAGE "Conv i 16x1x3x3:~ -> y group=8 strides=[2,2]", "Conv Conv Conv Output"},

    /* What only looks like them. */
    {IMAGE "Conv i 8x8x3x1:~ -> a pads=[1,0,1,0]; Conv i 8x8x1x3:~ -> b pads=[0,1,0,1];"
           "Add a b -> y",
     "Conv Conv Conv+Add Output"},
    {IMAGE "Conv i 8x1x3x3:~ -> a group=8 pads=[1,1,1,1]; Conv i 8x8x1x1:~ -> b; Add a b -> y",
     "Conv Conv Conv+Add Output"},
    {TOKENS "ReduceMean x i64/1:1 -> a; Sub x a -> b; Pow b :2 -> c; ReduceMean c i64/1:2 -> d;"
            "Add d :1e-6 -> e; Sqrt e -> f; Div b f -> y",
     "ReduceMean Sub Pow ReduceMean Add Sqrt Div"},
    {IMAGE "Reshape i i64/3:1,3,-1 -> a; InstanceNormalization a 3:~ 3:~ -> b;"
           "Reshape b i64/4:1,8,6,6 -> y",
     "Conv Reorder InstanceNormalization"},
    {TOKENS "MatMul x 8x9:~ -> a; Transpose a -> b perm=[0,2,1]; Mul b 9:~ -> y",
     "MatMul Mul Output"},
    {HEADS "MatMul x k -> a; Softmax a -> b axis=2; MatMul b v -> y", "MatMul Softmax MatMul"},
    {HEADS "MatMul x k -> a; Add 21x1:~ a -> b; Softmax b -> c; MatMul c v -> y",
     "MatMul Add Softmax MatMul"},
};

/* No pass takes away a value that is an output. So with every value as one, the graph runs as it
 * is written. */
static struct text_model with_every_output(const char *graph) {
    char outputs[512] = "";
    for (const char *arrow = graph; (arrow = strstr(arrow + 1, "-> "));) {
        sprintf(outputs + strlen(outputs), "; output %c", arrow[3]);
    }
    return text_model("%s; output y%s", graph, outputs);
}

static void each_graph_fuses_and_keeps_its_result(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        seed_random(i);
        struct text_model plain = with_every_output(cases[i].graph);
        seed_random(i);
        struct text_model fused = text_model("%s; output y", cases[i].graph);
        convoy_model *model;
        assert_ok(load_text_model(&fused, NULL, &model));
        assert_string_equal(layers_of(model), cases[i].layers);
        convoy_model_destroy(model);

        assert_ok(load_text_model(&plain, NULL, &model));
        assert_null(strchr(layers_of(model), '+'));
        struct tensors expected = run_model(model, &plain.inputs);
        fused.outputs.at[0] = expected.at[0];
        check_text_model(&fused, cases[i].graph);
        release_outputs(&expected);
        convoy_model_destroy(model);
        release_text_model(&plain);
        release_text_model(&fused);
    }
}

/* The values are 100,000 plus whole numbers from 0 to 7, so one pass of float squares would leave
 * nothing of their variance. The sizes span several blocks of each kernel's sums. */
static void a_large_mean_leaves_the_variance_whole(void **state) {
    (void)state;
    static const char *const norms[] = {
        "LayerNormalization x :1 -> y axis=1", "GroupNormalization x ones zeros -> y num_groups=1",
        "Reshape x i64/3:1,301,19 -> a; Transpose a -> b perm=[0,2,1];"
        "GroupNormalization b ones zeros -> c num_groups=1; Transpose c -> d perm=[0,2,1];"
        "Reshape d i64/3:1,19,301 -> y"};
    enum {
        COUNT = 19 * 301
    };
    static float expected[COUNT];
    for (size_t i = 0; i < COUNT_OF(norms); i++) {
        struct text_model text = text_model(
            "input x 1x19x301:~; ConstantOfShape i64/1:19 -> zeros; Add zeros :1 -> ones;"
            "%s; output y 1x19x301:",
            norms[i]);
        float *x = (float *)text.inputs.at[0].data;
        double mean = 0, variance = 0;
        for (size_t k = 0; k < COUNT; k++) {
            x[k] = 1e5F + (float)random_size(0, 7);
            mean += x[k] / (double)COUNT;
        }
        for (size_t k = 0; k < COUNT; k++) {
            variance += (x[k] - mean) * (x[k] - mean) / COUNT;
        }
        for (size_t k = 0; k < COUNT; k++) {
            expected[k] = (float)((x[k] - mean) / sqrt(variance + 1e-5));
        }
        text.outputs.at[0].data = expected;
        check_text_model(&text, norms[i]);
        release_text_model(&text);
    }
}

static void only_the_class_token_is_multiplied(void **state) {
    (void)state;
    struct text_model text = text_model(TOKENS CLASS_TOKEN "; output y");
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    uint64_t flops = 0;
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        flops += convoy_model_layer(model, i)->flops;
    }
    assert_int_equal(flops,
                     2 * (2 * 2 * 8 * 8)); /* two layers on one token of each of two images */
    convoy_model_destroy(model);
    release_text_model(&text);
}

/* As PyTorch writes it before opset 17. The input is 1 and 3. */
static void a_float16_norm_may_pass_through_float64(void **state) {
    (void)state;
    check_text("input x f16/2:15360,16896; ReduceMean x -> m; Sub x m -> d; Cast d -> a to=11;"
               "Pow a f64/:2 -> b; ReduceMean b -> v; Add f64/:3 v -> e; Sqrt e -> r;"
               "Div a r -> n; Cast n -> h to=10; Cast h -> y to=1; output y 2:-.5,.5");
}

static void bad_nodes_are_named(void **state) {
    (void)state;
    static const struct {
        convoy_status status;
        const char *message, *node;
    } bad[] = {
        {CONVOY_INVALID, "does not fit its input", "LayerNormalization x 3:~ -> y"},
        {CONVOY_INVALID, "at most 3", "LayerNormalization x 4:~ -> y a b c"},
        {CONVOY_INVALID, "do not make 4 groups", "GroupNormalization x 6:~ 6:~ -> y num_groups=4"},
        {CONVOY_INVALID, "do not make 0 groups", "GroupNormalization x 6:~ 6:~ -> y"},
        {CONVOY_INVALID, "does not fit 6 channels",
         "GroupNormalization x 2:~ 2:~ -> y num_groups=2"},
        {CONVOY_INVALID, "has no channels", "InstanceNormalization 3:~ 1:~ 1:~ -> y"},
        {CONVOY_INVALID, "at least 1", "LRN x -> y"},
        {CONVOY_UNSUPPORTED, "1 or 2", "LpNormalization x -> y p=3"},
        {CONVOY_INVALID, "do not fit", "Attention x x 1x6x2x4:~ -> y"},
        {CONVOY_INVALID, "split into heads", "Attention x 1x4x4:~ x -> y"},
        {CONVOY_INVALID, "does not fit scores", "Attention x x x 2x4:~ -> y"},
        {CONVOY_INVALID, "does not fit its inputs", "Einsum x -> y equation=abc"},
        {CONVOY_INVALID, "does not fit its inputs", "Einsum x x -> y equation=abcd"},
        {CONVOY_INVALID, "does not fit its inputs", "Einsum x x -> y equation=abcd,acbd"},
        {CONVOY_INVALID, "does not fit its inputs", "Einsum x -> y equation=abcd->e"},
        {CONVOY_INVALID, "does not fit its inputs", "Einsum x -> y equation=a......"},
        {CONVOY_UNSUPPORTED, "repeats", "Einsum x -> y equation=abcc"},
        {CONVOY_UNSUPPORTED, "rank 12", "Einsum x x x -> y equation=abcd,efgh,ijkl"},
        {CONVOY_UNSUPPORTED, "more than 8", "Einsum x x x x x x x x x -> y equation=a"},
        {CONVOY_UNSUPPORTED, "shorter", "Attention x x x 4x1:~ -> y"},
        {CONVOY_UNSUPPORTED, "causal", "Attention x x x -> y is_causal=1"},
        {CONVOY_UNSUPPORTED, "cache", "Attention x x x - x x -> y"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct text_model text = text_model("input x 1x6x4x4:~; %s; output y", bad[i].node);
        convoy_model *model;
        assert_int_equal(load_text_model(&text, NULL, &model), bad[i].status);
        assert_contains(convoy_last_error(), bad[i].message);
        release_text_model(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_graph_fuses_and_keeps_its_result),
        cmocka_unit_test(a_large_mean_leaves_the_variance_whole),
        cmocka_unit_test(only_the_class_token_is_multiplied),
        cmocka_unit_test(a_float16_norm_may_pass_through_float64),
        cmocka_unit_test(bad_nodes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
