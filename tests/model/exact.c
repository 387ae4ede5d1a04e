/* Which convolutions are kept on exact kernels, and the reason that verbose mode gives. */
#include "tests/model/trial.h"

#include <math.h>
#include <stdio.h>

#define CONV(in, out) "Conv " in " 16x16x3x3:~ -> " out " pads=[1,1,1,1]; "
#define LAYER(in, out) "Conv " in " 16x16x3x3:~ 16:~ -> " out " pads=[1,1,1,1]; "
#define FIRST CONV("x", "first")
#define BIASED LAYER("x", "first")
#define UNBIASED(in, out) "Conv " in " 16x16x3x3:~ zeros -> " out " pads=[1,1,1,1]; "
#define ZEROS "ConstantOfShape i64/1:16 -> zeros; "
#define IRREGULAR ".113257,.271828,.141421,.073205,.577216,.693147,.031416,.301029,.434294"
#define MATRIX(op) "Reshape x i64/2:64,16 -> rows; " op " rows w -> first; Neg first -> y"
/* Rows of 17 read as rows of 16: each run of six starts one place later than the last. */
#define BAND                                                                                       \
    "Pad 11x6:~ i64/4:0,0,5,11 -> a; Reshape a i64/1:-1 -> b; Slice b i64/1:0 i64/1:256 -> c; "    \
    "Reshape c i64/2:16,16 -> band;"
#define FILTER(size, weights) "Conv p 1x1x" size ":" weights " -> first; Neg first -> y"
#define GRID "Reshape first i64/4:1,8,-1,2 -> grid; "
#define MEAN(in, out) "ReduceMean " in " i64/1:3 -> " out "; "

/* The reason for the convolution called "first", or null if it may have any kernel. */
static const struct {
    const char *reason, *graph;
} cases[] = {
    {"a root in node \"y\" (Sqrt)", FIRST "Sqrt first -> y"},
    {"a root", FIRST "Relu first -> a; Add a :1e-12 -> b; Pow b :0.3 -> y"},
    {"a root", FIRST "Abs first -> a; Sqrt a -> y"},
    {"a root", FIRST "Mul first first -> a; Sqrt a -> b; Sqrt b -> y"},
    {"a root", FIRST "Pow first x -> y"},
    {"a logarithm", FIRST "Mul first first -> a; Add a :1e-10 -> b; Log b -> y"},
    {"a logarithm", FIRST "Transpose first -> a; Split a -> b c; Log c -> y"},
    {"a divisor", FIRST "Add first :1 -> a; Div x a -> y"},
    {"a divisor", FIRST "MaxPool first -> a kernel_shape=[2,2]; Reciprocal a -> y"},
    {"a divisor", FIRST "Pow first :-2 -> y"},
    {"a rounding", FIRST "Sigmoid first -> a; Mul a :9 -> b; Floor b -> y"},
    {"a rounding", FIRST CONV("first", "a") CONV("a", "b") CONV("b", "c") "Ceil c -> y"},
    {"a rounding", FIRST "Round first -> y"},
    {"a rounding", FIRST GRID "GridSample x grid -> y mode=nearest"},
    {NULL, FIRST GRID "GridSample x grid -> y"},
    {"a rounding", FIRST "Mod first :2 -> y fmod=1"},
    {"a rounding or comparison", FIRST "Less :0 first -> y"},
    {"a root", FIRST "Acos first -> y"},
    {"a pole", FIRST "Log1p first -> y"},
    {"a cast", FIRST LAYER("first", "a") LAYER("a", "b") "Cast b -> y to=7"},
    {"a root",
     FIRST ZEROS UNBIASED("first", "a") UNBIASED("a", "b") UNBIASED("b", "c") "Sqrt c -> y"},
    {"the exponent", FIRST "Pow :0 first -> y"},
    {"a rounding or comparison", FIRST "Mul first :1e6 -> a; Clip a :0 :1 -> y"},
    {"a rounding or comparison", FIRST "Div first :1e-4 -> a; Sub a :5 -> b; Sigmoid b -> y"},
    /* Without a bias, all the channels are zero wherever the picture is blank. */
    {"a divisor", FIRST "Pow first :2 -> q; ReduceSum q i64/1:1 -> s; Sqrt s -> n;"
                        "Max n :1e-12 -> m; Div first m -> y"},
    {"a logarithm",
     FIRST "Relu first -> a; ReduceMean a i64/1:1 -> m; Add m :1e-8 -> e; Log e -> y"},
    {"a divisor", FIRST "LayerNormalization first 1:1 -> y epsilon=1.e-12"},
    {"a divisor", FIRST "LpNormalization first -> y axis=1"},
    {"a divisor", FIRST "LRN first -> y size=3 bias=0."},

    {"whole numbers", "ConstantOfShape i64/2:16,16 -> w value=1:1;" MATRIX("MatMul")},
    {"few distinct", "Expand 16x1:~ i64/2:16,16 -> w;" MATRIX("Gemm")},
    {"few distinct",
     "Pad 16x3x1x1:~ i64/8:0,0,0,0,0,13,0,0 -> w; Conv x w -> first; Neg first -> y"},
    {"few distinct", "Expand 1x16:~ i64/2:16,16 -> w;" MATRIX("MatMul")},
    {"a band", BAND "Identity band -> w;" MATRIX("MatMul")},
    {"a band", BAND "Reshape band i64/4:16,16,1,1 -> w; Conv x w -> first; Neg first -> y"},
    {"same window", "Expand 3x3:" IRREGULAR " i64/4:16,1,3,3 -> w;"
                    "Conv x w -> first group=16; Neg first -> y"},
    {"short decimals", FILTER("3x3", ".1013,.25,.05,.15,.3,.02,.07,.04,.13")},
    {"fractions",
     "Div 1x1x3x3:2,3,5,7,11,13,17,19,23 :273 -> w; Conv p w -> first; Neg first -> y"},
    {"symmetric",
     FILTER("3x3", ".113257,.271828,.113257,.073205,.577216,.073205,.031416,.301029,.031416")},
    {"symmetric",
     FILTER("3x3", "1e-9,.107123,.314159,.577216,.931472,-.577216,-.314159,-.107123,3e-9")},
    {"whole numbers", FILTER("3x3", "3,-7,12,5,1,0,9,2,-4")},
    {"few distinct", FILTER("3x3", ".111,.111,.111,.111,.111,.111,.111,.111,.111")},
    {"symmetric", FILTER("3x3", ".013,.107,.31,.57,.93,-.57,-.31,-.107,-.013")},
    {"separable", FILTER("3x3", ".0143,.0377,.0923,.0341,.0899,.2201,.0803,.2117,.5183")},
    {"simple proportions", FILTER("3x3", ".03,.21,.36,.15,.06,0,.27,.09,.12")},

    /* Ordinary networks. */
    {NULL, FILTER("3x3", IRREGULAR)},
    {NULL, "Pad 8x8:~ i64/4:0,0,8,8 -> w;" MATRIX("MatMul")},
    {NULL, "Pad 8x16:~ i64/4:0,0,0,16 -> a; Reshape a i64/2:16,16 -> w;" MATRIX("MatMul")},
    {NULL, "constant w 16x16:~;" MATRIX("MatMul")},
    {NULL, FIRST "Mul first :65535 -> a; Clip a :0 :65535 -> y"},
    {NULL, FIRST "Mul first :50 -> a; Sigmoid a -> y"},
    {NULL, FIRST "Pow :2 first -> y"},
    {NULL, FIRST "Div first x -> a; Pow a :3 -> y"},
    {NULL, FIRST "Sqrt x -> a; Add a first -> y"},
    {NULL, FIRST "Shape first -> s; Cast s -> f to=1; Sqrt f -> r; Floor r -> n;"
                 "ReduceSum n -> m; Div first m -> y"},
    {NULL, FIRST LAYER("first", "a") LAYER("a", "b") LAYER("b", "c") "Floor c -> y"},
    /* A sigmoid, a softsign, a softplus, a softmax and its logarithm. */
    {NULL, FIRST "Neg first -> a; Exp a -> b; Add :1 b -> c; Div :1 c -> y"},
    {NULL, FIRST "Abs first -> a; Add a :1 -> b; Div first b -> y"},
    {NULL, FIRST "Exp first -> a; Add a :1 -> b; Log b -> y"},
    {NULL, FIRST "Exp first -> a; ReduceSum a i64/1:3 -> b; Div a b -> c; Log c -> y"},
    {NULL, FIRST "Softmax first -> a; Log a -> y"},
    {NULL, FIRST "LayerNormalization first 1:1 -> y"},
    {NULL, BIASED "LayerNormalization first 1:1 -> y epsilon=1.e-12"},
    {NULL, BIASED "LpNormalization first -> y axis=1"},
    {NULL, FIRST "InstanceNormalization first 16:~ 16:~ -> y"},
    /* Layer normalisation in two forms, L2 normalisation in two, and generalised mean pooling. */
    {NULL, BIASED MEAN("first", "m") "Sub first m -> d; Pow d :2 -> q;" MEAN(
               "q", "v") "Add v :1e-12 -> e; Sqrt e -> s; Div d s -> y"},
    {NULL, FIRST MEAN("first", "m") "Mul first first -> q;" MEAN(
               "q", "n") "Mul m m -> k; Sub n k -> v; Add v :1e-6 -> e; Pow e :-0.5 -> y"},
    {NULL, BIASED "Mul first first -> q; ReduceSum q i64/1:3 -> s; Sqrt s -> n; Clip n :1e-12 -> c;"
                  "Expand c i64/1:8 -> e; Div first e -> y"},
    {NULL, BIASED "Pow first :2 -> q; ReduceSum q i64/1:1 -> s; Sqrt s -> n; Div first n -> y"},
    {NULL, FIRST "GlobalAveragePool first -> m; Pow m :2 -> q; ReduceSum q i64/1:1 -> s;"
                 "Sqrt s -> n; Div m n -> y"},
    {NULL,
     FIRST "Clip first :1e-6 -> c; Pow c :3 -> q; GlobalAveragePool q -> m; Pow m :0.33333 -> y"},
};

static void keep_reason(void *context, convoy_log_level level, const char *message) {
    (void)level;
    if (strncmp(message, "first ", strlen("first ")) == 0 && strstr(message, "exact kernel")) {
        snprintf(context, 512, "%s", message);
    }
}

static void each_graph_gets_its_reason(void **state) {
    (void)state;
    char reason[512];
    const convoy_dispatcher_options settings = {.size = sizeof settings,
                                                .tuning_file = "off",
                                                .verbose = true,
                                                .log = keep_reason,
                                                .log_context = reason};
    convoy_model_options options = {.size = sizeof options};
    assert_ok(convoy_dispatcher_create(&settings, &options.dispatcher));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_model text =
            text_model("input x 1x16x8x8:; input p 1x1x8x8:; %s; output y", cases[i].graph);
        reason[0] = '\0';
        convoy_model *model;
        assert_ok(convoy_model_load_memory(text.file.data, text.file.size, &options, &model));
        if (cases[i].reason ? !strstr(reason, cases[i].reason) : *reason) {
            fail_msg("%s\ngave the reason \"%s\"", cases[i].graph, reason);
        }
        convoy_model_destroy(model);
        release_text_model(&text);
    }
    convoy_dispatcher_destroy(options.dispatcher);
}

/* Winograd is the fastest on this shape, and would get about a third of the counts wrong. */
static void counts_are_whole(void **state) {
    (void)state;
    struct text_model text = text_model(
        "input x 1x16x24x24:~; Ceil x -> bits; ConstantOfShape i64/4:16,16,3,3 -> w value=1:1;"
        "Conv bits w -> y pads=[1,1,1,1]; output y");
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    struct tensors outputs = run_model(model, &text.inputs);
    for (size_t i = 0; i < element_count(&outputs.at[0]); i++) {
        const double count = element_at(&outputs.at[0], i);
        assert_true(count > 0 && count == (double)(int)count);
    }
    release_outputs(&outputs);
    convoy_model_destroy(model);
    release_text_model(&text);
}

/* As a convolution, this shape would go to the Strassen kernel under AVX2. */
static void a_nan_stays_in_its_row_of_a_matrix(void **state) {
    (void)state;
    enum {
        SIZE = 256
    };
    struct text_model text = text_model("input x 256x256:~; MatMul x 256x256:~ -> y; output y");
    ((float *)text.inputs.at[0].data)[0] = NAN;
    convoy_model *model;
    if (load_text_model(&text, "avx2", &model) != CONVOY_OK) {
        assert_ok(load_text_model(&text, NULL, &model));
    }
    struct tensors outputs = run_model(model, &text.inputs);
    for (size_t i = 0; i < element_count(&outputs.at[0]); i++) {
        assert_int_equal(isnan(element_at(&outputs.at[0], i)) != 0, i < SIZE);
    }
    release_outputs(&outputs);
    convoy_model_destroy(model);
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_graph_gets_its_reason),
        cmocka_unit_test(counts_are_whole),
        cmocka_unit_test(a_nan_stays_in_its_row_of_a_matrix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
