/* Bad and unsupported models get a status and a message that names the cause. */
#include "model/refusals.h"
#include "model/bounds.h"
#include "tests/model/trial.h"
#include "tests/support/allocator.h"

#include <stdio.h>

#define X "input x 1x2x4x4:~; "
#define BYTES "input x u8/1x2x2:#; constant z u8/:0; constant w u8/2x2x1:#; "
#define MS " domain=com.microsoft"
#define Y "; output y"

static const struct {
    convoy_status status;
    const char *message, *text;
} cases[] = {
    {CONVOY_INVALID, "no outputs", X "Relu x -> y"},
    {CONVOY_INVALID, "nothing defines the output \"y\"", X "Relu x -> z" Y},
    {CONVOY_INVALID, "reads \"w\", which nothing defines", X "Add x w -> y" Y},
    {CONVOY_INVALID, "\"y\" is defined twice", X "Relu x -> y; Exp x -> y" Y},
    {CONVOY_INVALID, "cycle", X "Add x y -> a; Relu a -> y" Y},
    {CONVOY_INVALID, "input 1 is missing", X "Add x - -> y" Y},
    {CONVOY_INVALID, "at most 1", X "Relu x x -> y" Y},
    {CONVOY_INVALID, "\"axis\" has the wrong type", X "Softmax x -> y axis=1.5" Y},
    {CONVOY_INVALID, "holds 8 bytes of data, but its shape 3 needs 12", X "Add x 3:1,2 -> y" Y},
    {CONVOY_INVALID, "negative", X "Add x -1: -> y" Y},
    {CONVOY_INVALID, "node \"y\" (Add): shapes 1x2x4x4 and 3 do not", X "Add x 3:# -> y" Y},
    {CONVOY_INVALID, "mixes float32 with int64", X "Add x i64/:1 -> y" Y},
    {CONVOY_INVALID, "mixes uint8 with int8", "input x u8/:1; Less x i8/:1 -> y" Y},
    {CONVOY_INVALID, "is float32, not bool", X "Where x x x -> y" Y},
    {CONVOY_INVALID, "is int64, not float32", X "Where bool/:1 x i64/:0 -> y" Y},
    {CONVOY_INVALID, "is float32, not bool", X "And x x -> y" Y},
    {CONVOY_INVALID, "not an integer", X "BitwiseOr x x -> y" Y},
    {CONVOY_INVALID, "bool, not a number", "input x bool/:1; Add x x -> y" Y},
    {CONVOY_INVALID, "must be integers", "input x u8/2:0,1; Gather x x -> y" Y},
    {CONVOY_INVALID, "must be integers", "input x u8/1:0; Reshape x u8/1:1 -> y" Y},
    {CONVOY_UNSUPPORTED, "is uint8", "input x u8/1x1:1; MatMul x x -> y" Y},
    {CONVOY_UNSUPPORTED, "is int8", "input x i8/1x1x1:1; Conv x i8/1x1x1:1 -> y" Y},
    {CONVOY_INVALID, "node \"y\" (QuantizeLinear): its scale \"s\" holds 0, but must be positive",
     X "constant s :0; QuantizeLinear x s -> y" Y},
    {CONVOY_INVALID, "holds -2,", X "QuantizeLinear x 2:1,-2 -> y" Y},
    {CONVOY_INVALID, "holds inf,", "DequantizeLinear u8/:1 :inf -> y" Y},
    {CONVOY_INVALID, "holds nan,", "input x u8/:1; DequantizeLinear x :nan -> y" Y},
    {CONVOY_INVALID, "is int32, not float32", X "QuantizeLinear x i32/:1 -> y" Y},
    {CONVOY_INVALID, "node \"y\" (DequantizeLinear): its scale \"s\" holds -2",
     BYTES "input s 2:1,-2; DequantizeLinear x s -> y" Y},
    {CONVOY_INVALID, "node \"y\" (QLinearMatMul): its scale \"s\" holds 0",
     BYTES "input s :0; QLinearMatMul x :1 z x :1 z s z -> y" Y},
    {CONVOY_INVALID, "of 3 does not fit axis 1 of 1x2x4x4", X "QuantizeLinear x 3:# -> y" Y},
    {CONVOY_INVALID, "must have the shape of its scale: scalar, not 2",
     X "QuantizeLinear x :1 u8/2:# -> y" Y},
    {CONVOY_INVALID, "zero point is float32, not uint8 or int8", X "QuantizeLinear x :1 :0 -> y" Y},
    {CONVOY_INVALID, "is int8, not uint8", "input x u8/:1; DequantizeLinear x :1 i8/:0 -> y" Y},
    {CONVOY_UNSUPPORTED, "zero point is int4", X "QuantizeLinear x :1 i4/:0 -> y" Y},
    {CONVOY_INVALID, "node \"y\" (QLinearConv): its scale \"s\" holds 0,",
     BYTES "constant s 2:1,0; QLinearConv x :1 z w s u8/2:0,0 :1 z -> y" Y},
    {CONVOY_INVALID, "holds -1,", BYTES "QLinearConv x :1 z w :1 z :-1 z -> y" Y},
    {CONVOY_INVALID, "must be one number", BYTES "QLinearConv x 2:# u8/2:# w :1 z :1 z -> y" Y},
    {CONVOY_INVALID, "scalar, not 2", BYTES "QLinearConv x :1 z w :1 u8/2:# :1 z -> y" Y},
    {CONVOY_INVALID, "of 3 does not fit axis 0",
     BYTES "QLinearConv x :1 z w 3:# u8/3:# :1 z -> y" Y},
    {CONVOY_INVALID, "is float32, not int32", BYTES "QLinearConv x :1 z w :1 z :1 z 2:# -> y" Y},
    {CONVOY_INVALID, "(QLinearMatMul): its scale",
     BYTES "QLinearMatMul x :nan z x :1 z :1 z -> y" Y},
    {CONVOY_UNSUPPORTED, "is float8e4m3fn, not uint8 or int8",
     BYTES "QLinearMatMul x :1 z e4m3/2x1:1,1 :1 e4m3/:0 :1 z -> y" Y},
    {CONVOY_INVALID, "(QLinearAdd): its zero point",
     BYTES "QLinearAdd x :1 i8/:0 x :1 z :1 -> y" MS Y},
    {CONVOY_INVALID, "scales is missing", BYTES "QLinearAdd x :1 z x :1 z -> y" MS Y},
    {CONVOY_INVALID, "inputs is missing", BYTES "QLinearMul x :1 -> y" MS Y},
    {CONVOY_INVALID, "holds inf,", BYTES "QLinearSigmoid x :1 z :inf -> y" MS Y},
    {CONVOY_INVALID, "is float32, not uint8", X "QLinearSigmoid x :1 - :1 -> y" MS Y},
    {CONVOY_INVALID, "3 for each part", BYTES "QLinearConcat :1 z x :1 z x -> y axis=0" MS Y},
    {CONVOY_UNSUPPORTED, "unknown or unsupported", BYTES "QLinearSigmoid x :1 z :1 -> y" Y},
    {CONVOY_UNSUPPORTED, "except for its 8-bit layers", X "Relu x -> y" MS Y},
    {CONVOY_INVALID, "(ConvInteger): its zero point", BYTES "ConvInteger x w u8/2:# -> y" Y},
    {CONVOY_INVALID, "one for each output channel", BYTES "ConvInteger x w z u8/3:# -> y" Y},
    {CONVOY_INVALID, "is int8, not uint8", BYTES "ConvInteger x w - i8/:0 -> y" Y},
    {CONVOY_INVALID, "does not fit the rows of 1x2x2", BYTES "MatMulInteger x x u8/3:# -> y" Y},
    {CONVOY_INVALID, "does not fit the columns", BYTES "MatMulInteger x x z u8/2x1:# -> y" Y},
    {CONVOY_INVALID, "is int8, not uint8", BYTES "MatMulInteger x x i8/:0 -> y" Y},
    {CONVOY_INVALID, "cannot be multiplied", BYTES "MatMulInteger x u8/3x1:# -> y" Y},
    {CONVOY_INVALID, "1 outputs, not 3", X "DynamicQuantizeLinear x -> y" Y},
    {CONVOY_INVALID, "weights of 1x3x1x1", X "Conv x 1x3x1x1:~ -> y" Y},
    {CONVOY_INVALID, "groups", X "Conv x 3x1x1x1:~ -> y group=2" Y},
    {CONVOY_INVALID, "bias of 2", X "Conv x 1x2x1x1:~ 2:~ -> y" Y},
    {CONVOY_INVALID, "strides holds 0", X "Conv x 1x2x1x1:~ -> y strides=[0,1]" Y},
    {CONVOY_INVALID, "window of 5", X "Conv x 1x2x5x5:~ -> y" Y},
    {CONVOY_INVALID, "auto_pad is \"SAME\"", X "Conv x 1x2x1x1:~ -> y auto_pad=SAME" Y},
    {CONVOY_INVALID, "leave nothing", X "ConvTranspose x 2x1x1x1:~ -> y pads=[2,2,2,2]" Y},
    {CONVOY_INVALID, "no kernel_shape", X "MaxPool x -> y" Y},
    {CONVOY_INVALID, "cannot be multiplied", X "MatMul x 3x2:~ -> y" Y},
    {CONVOY_INVALID, "bias of 3", "input x 1x2:~; Gemm x 2x2:~ 3:~ -> y" Y},
    {CONVOY_INVALID, "2 channels", X "BatchNormalization x 1:1 1:1 1:1 1:1 -> y" Y},
    {CONVOY_INVALID, "cannot take the shape", X "Reshape x i64/2:5,-1 -> y" Y},
    {CONVOY_INVALID, "cannot be -1", X "Reshape x i64/2:-1,-1 -> y" Y},
    {CONVOY_INVALID, "could be anything", X "Reshape x i64/2:0,-1 -> y allowzero=1" Y},
    {CONVOY_INVALID, "must be integers", X "Reshape x 1:32 -> y" Y},
    {CONVOY_INVALID, "axis 1 of 1x2x4x4 is not 1", X "Squeeze x i64/1:1 -> y" Y},
    {CONVOY_INVALID, "named twice", X "Transpose x -> y perm=[0,1,1,2]" Y},
    {CONVOY_INVALID, "axis 4 is out of range", X "Softmax x -> y axis=4" Y},
    {CONVOY_INVALID, "does not join", X "Concat x 1x2x4x3:~ -> y axis=1" Y},
    {CONVOY_INVALID, "does not split", X "Split x i64/2:3,-1 -> y z axis=1" Y},
    {CONVOY_INVALID, "step is 0", X "Slice x i64/1:0 i64/1:1 - i64/1:0 -> y" Y},
    {CONVOY_INVALID, "index 2 is out of range", X "Gather x i64/:2 -> y axis=1" Y},
    {CONVOY_INVALID, "2 repeats for 4 axes", X "Tile x i64/2:1,1 -> y" Y},
    {CONVOY_INVALID, "never reaches 1", "Range :0 :1 :0 -> y" Y},
    {CONVOY_UNSUPPORTED, "too large", "Range :0 :1e30 :1 -> y" Y},
    {CONVOY_INVALID, "index -4 is out of range", "GatherElements 3:# i64/1:-4 -> y" Y},
    {CONVOY_INVALID, "indices of 1x3x1x1 do not fit",
     X "GatherElements x i64/1x3x1x1:0,0,0 -> y" Y},
    {CONVOY_INVALID, "index 2 is out of range", X "GatherND x i64/2:0,2 -> y" Y},
    {CONVOY_INVALID, "indices of 5 do not fit", X "GatherND x i64/5:0,0,0,0,0 -> y" Y},
    {CONVOY_INVALID, "indices of 2x1 do not fit", X "GatherND x i64/2x1:0,0 -> y batch_dims=1" Y},
    {CONVOY_INVALID, "index 1 is out of range", X "ScatterND x i64/4:1,0,0,0 :1 -> y" Y},
    {CONVOY_INVALID, "updates are 3, but its indices need 4",
     X "ScatterND x i64/3:0,0,0 3:# -> y" Y},
    {CONVOY_INVALID, "a k of 5 does not fit", X "TopK x i64/1:5 -> y i" Y},
    {CONVOY_INVALID, "empty axis", "input x 0x2:; ArgMax x -> y" Y},
    {CONVOY_INVALID, "grid of 1x2x4x4 does not fit", X "GridSample x x -> y" Y},
    {CONVOY_INVALID, "matrices of 1x2x4x4 do not fit", X "AffineGrid x i64/4:1,1,2,2 -> y" Y},
    {CONVOY_INVALID, "window of 2x1x1", X "AveragePool x -> y kernel_shape=[2,1,1]" Y},
    {CONVOY_INVALID, "crops more", X "Pad x i64/2:-2,0 - i64/1:0 -> y" Y},
    {CONVOY_INVALID, "scale of -1", X "Resize x - 4:1,1,1,-1 -> y" Y},

    {CONVOY_UNSUPPORTED, "node \"y\" (Wibble): unknown", X "Wibble x -> y" Y},
    {CONVOY_UNSUPPORTED, "domain \"com.example\"", X "Relu x -> y domain=com.example" Y},
    {CONVOY_UNSUPPORTED, "attribute \"broadcast\"", "opset 6;" X "Add x x -> y broadcast=1" Y},
    {CONVOY_UNSUPPORTED, "1-D and 2-D", "input x 1x1x2x2x2:~; Conv x 1x1x1x1x1:1 -> y" Y},
    {CONVOY_UNSUPPORTED, "1-D and 2-D",
     "input x 1x1x2x2x2:~; AveragePool x -> y kernel_shape=[2,1,1] strides=[1,2,1]" Y},
    {CONVOY_UNSUPPORTED, "mask of integers", X "Attention x x x u8/4:1,1,1,1 -> y" Y},
    {CONVOY_UNSUPPORTED, "first output", X "MaxPool x -> z y kernel_shape=[2,2]" Y},
    {CONVOY_UNSUPPORTED, "training mode", X "Dropout x - bool/:1 -> y" Y},
    {CONVOY_UNSUPPORTED, "training mode",
     X "BatchNormalization x 2:~ 2:~ 2:~ 2:# -> y training_mode=1" Y},
    {CONVOY_UNSUPPORTED, "output \"y\": it is float64",
     "input x f16/1:0; Cast x -> a to=11; Add f64/:1 a -> y" Y},
    {CONVOY_UNSUPPORTED, "computed at run time", X "Relu x -> w; Conv x w -> y" Y},
    {CONVOY_UNSUPPORTED, "is bfloat16", X "Add x bf16/:0 -> y" Y},
    {CONVOY_UNSUPPORTED, "cast from string", "Cast str/1: -> y to=1" Y},
    {CONVOY_UNSUPPORTED, "input \"x\": it is uint32", "input x u32/1:1; Cast x -> y to=1" Y},
    {CONVOY_UNSUPPORTED, "output \"y\": it is float64", "constant y f64/:1" Y},
    {CONVOY_UNSUPPORTED, "only casts to", X "Cast x -> y to=11" Y},
    {CONVOY_UNSUPPORTED, "\"w\": sparse", X "sparse w 1:1; Add x w -> y" Y},
    {CONVOY_UNSUPPORTED, "form in opset 1", "opset 1;" X "Cast x -> y to=FLOAT" Y},
    {CONVOY_UNSUPPORTED, "without elements", X "Conv x 0x2x1x1: -> y" Y},
    {CONVOY_UNSUPPORTED, "is bfloat16", "input i i64/1:0; Gather bf16/1:0 i -> y" Y},
    {CONVOY_UNSUPPORTED, "must be whole", "input x i32/1x1:1; Gemm x x -> y alpha=.5" Y},
    {CONVOY_UNSUPPORTED, "interpolated", "input x i32/1:1; Resize x - 1:2 -> y mode=linear" Y},
    {CONVOY_UNSUPPORTED, "ambiguous",
     X "Resize x - 4:1,1,1,.6 -> y coordinate_transformation_mode=align_corners" Y},
    {CONVOY_UNSUPPORTED, "loaded from a file", X "Add x 1:@weights -> y" Y},

    {CONVOY_UNSUPPORTED, "rank 9", "input x 1x1x1x1x1x1x1x1x1:1; Relu x -> y" Y},
    {CONVOY_UNSUPPORTED, "rank 9", X "Unsqueeze x i64/5:0,1,2,3,4 -> y" Y},
    {CONVOY_UNSUPPORTED, "too large", "input x 536870913:; Relu x -> y" Y},
    {CONVOY_UNSUPPORTED, "overflows", "input x 4294967296x4294967296:; Relu x -> y" Y},
    {CONVOY_UNSUPPORTED, "overflows", X "Add x 0x4294967296x4294967296: -> y" Y},
    {CONVOY_UNSUPPORTED, "too large", "ConstantOfShape i64/2:100000,100000 -> y" Y},
    {CONVOY_UNSUPPORTED, "too large", X "Pad x i64/2:9223372036854775807,9 - i64/1:0 -> y" Y},
    {CONVOY_UNSUPPORTED, "too large", X "Conv x 1x2x1x1:~ -> y pads=[99999,99999,0,0]" Y},
    {CONVOY_UNSUPPORTED, "more scratch than the limit",
     "input x 536870912:; Exp x -> a; Exp a -> b; Exp b -> c; Exp c -> d; Exp d -> e;"
     "Exp e -> f; Sum f e d c b a -> y" Y},
};

static void *allocate_little(void *context, size_t bytes, size_t alignment) {
    assert_in_range(bytes, 0, 1 << 20);
    return test_heap_allocate(context, bytes, alignment);
}

static int watch_the_heap(void **state) {
    static struct test_heap heap;
    *state = &heap;
    const convoy_allocator allocator = {sizeof allocator, allocate_little, test_heap_release,
                                        &heap};
    return (int)convoy_set_allocator(&allocator);
}

static int expect_no_leak(void **state) {
    return ((struct test_heap *)*state)->live != 0 || convoy_set_allocator(NULL) != CONVOY_OK;
}

static void each_case_names_its_cause(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_model text = text_model("%s", cases[i].text);
        convoy_model *model = NULL;
        const convoy_status status = load_text_model(&text, NULL, &model);
        if (status != cases[i].status || !strstr(convoy_last_error(), cases[i].message)) {
            fail_msg("%s\ngave %d: %s", cases[i].text, status, convoy_last_error());
        }
        assert_null(model);
        release_text_model(&text);
    }
}

/* Even those below another, and even though the input's shape is missing too. */
static void one_message_lists_every_unsupported_node(void **state) {
    (void)state;
    struct text_model text = text_model("input x 1x4: 1xW; Wibble x -> a; Relu a -> b;"
                                        "Cast b -> c to=8; Wobble c -> y; output y");
    convoy_model *model;
    assert_int_equal(convoy_model_load_memory(text.file.data, text.file.size, NULL, &model),
                     CONVOY_UNSUPPORTED);
    assert_string_equal(
        convoy_last_error(),
        "the model has 3 unsupported parts:\n"
        "  node \"a\" (Wibble): unknown or unsupported operator\n"
        "  node \"c\" (Cast): only casts to float32, float16, int64, int32, int8, uint8 or "
        "bool are supported\n"
        "  node \"y\" (Wobble): unknown or unsupported operator");
    release_text_model(&text);
}

static void assert_refusal(const char *graph, const char *message) {
    struct text_model text = text_model(X "%s" Y, graph);
    convoy_model *model;
    assert_int_equal(load_text_model(&text, NULL, &model), CONVOY_UNSUPPORTED);
    assert_string_equal(strchr(convoy_last_error(), '\n') + 3, message);
    release_text_model(&text);
}

static void parts_with_one_cause_share_a_line(void **state) {
    (void)state;
    assert_refusal("Wibble x -> a; Wobble a -> b; Wibble b -> y",
                   "2 nodes, such as \"a\" (Wibble): unknown or unsupported operator\n"
                   "  node \"b\" (Wobble): unknown or unsupported operator");
    assert_refusal("Relu x -> v; Exp x -> w; Conv x v -> a; Conv x w -> b; Add a b -> y",
                   "2 nodes, such as \"a\" (Conv): its input \"v\" is computed at run time, but "
                   "must be known while loading");
    assert_refusal("Relu x -> a one=1; Relu a -> b two=2; Relu b -> y one=1",
                   "2 nodes, such as \"a\" (Relu): the attribute \"one\" is not supported\n"
                   "  node \"b\" (Relu): the attribute \"two\" is not supported");
    assert_refusal("sparse v 1:1; sparse w 1:1; Sum x v w -> y",
                   "2 initializers, such as \"v\": sparse tensors are not supported");
}

static void kinds_of_model_are_named_plainly(void **state) {
    (void)state;
    assert_refusal(
        "MatMulNBits x -> a domain=com.microsoft; MatMulBnb4 a -> y domain=com.microsoft",
        "2 nodes, such as \"a\" (MatMulNBits; also MatMulBnb4): layers with 4-bit or "
        "block-wise weights are not supported; quantise the model to 8 bits");
    assert_refusal("LSTM x -> a; Loop a -> b; GRU b -> c; SplitToSequence c -> d;"
                   "SequenceAt d -> e; NonZero e -> y",
                   "2 nodes, such as \"a\" (LSTM; also GRU): recurrent layers are not supported\n"
                   "  node \"b\" (Loop): loops are not supported\n"
                   "  2 nodes, such as \"d\" (SplitToSequence; also SequenceAt): sequences are not "
                   "supported\n"
                   "  node \"y\" (NonZero): data-dependent shapes are not supported: the size of "
                   "the result depends on the values");
    assert_refusal("Cast x -> s to=7; Reshape x s -> y",
                   "node \"y\" (Reshape): data-dependent shapes are not supported: its input \"s\" "
                   "is computed at run time, but must be known while loading");
}

static void causes_past_the_limit_are_counted(void **state) {
    (void)state;
    char graph[2048], *end = graph;
    for (int i = 0; i < MAX_CAUSES + 3; i++) {
        end += sprintf(end, "Op%d v%d -> v%d;", i, i, i + 1);
    }
    struct text_model text = text_model("input v0 1:1; %s output v%d", graph, MAX_CAUSES + 3);
    convoy_model *model;
    assert_fails(load_text_model(&text, NULL, &model), CONVOY_UNSUPPORTED,
                 "(Op63): unknown or unsupported operator\n  and 3 more, with other causes");
    release_text_model(&text);
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    struct text_model text = text_model(X "Conv x 1x2x3x3:~ -> y pads=[1,1,1,1]" Y);
    convoy_model *model;
    for (size_t size = 1; size < text.file.size; size++) {
        assert_fails(convoy_model_load_memory(text.file.data, size, NULL, &model), CONVOY_INVALID,
                     "truncated");
    }
    assert_fails(convoy_model_load_memory(NULL, 0, NULL, &model), CONVOY_INVALID, "empty");
    static const char page[] = "<!DOCTYPE html><title>Not found</title>";
    assert_fails(convoy_model_load_memory(page, sizeof page, NULL, &model), CONVOY_INVALID,
                 "not an ONNX model");
    release_text_model(&text);
}

static void too_many_nodes_or_bytes_are_refused_unread(void **state) {
    (void)state;
    const size_t graph_bytes = 2 * (MAX_NODES + 1);
    uint8_t *file = calloc(4 + graph_bytes, 1);
    const uint8_t header[] = {7 << 3 | 2, (uint8_t)(graph_bytes | 0x80),
                              (uint8_t)(graph_bytes >> 7 | 0x80), (uint8_t)(graph_bytes >> 14)};
    memcpy(file, header, sizeof header);
    for (size_t i = 0; i < graph_bytes; i += 2) {
        file[sizeof header + i] = 1 << 3 | 2; /* an empty node */
    }
    convoy_model *model;
    assert_fails(convoy_model_load_memory(file, 4 + graph_bytes, NULL, &model), CONVOY_UNSUPPORTED,
                 "limit of 1000000 nodes");
    assert_fails(convoy_model_load_memory(file, MAX_FILE_BYTES + 1, NULL, &model),
                 CONVOY_UNSUPPORTED, "above the limit of 2147483647");
    free(file);
}

#define WATCHED(test) cmocka_unit_test_setup_teardown(test, watch_the_heap, expect_no_leak)

int main(void) {
    const struct CMUnitTest tests[] = {
        WATCHED(each_case_names_its_cause),
        WATCHED(one_message_lists_every_unsupported_node),
        WATCHED(parts_with_one_cause_share_a_line),
        WATCHED(kinds_of_model_are_named_plainly),
        WATCHED(causes_past_the_limit_are_counted),
        WATCHED(every_truncation_is_refused),
        WATCHED(too_many_nodes_or_bytes_are_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
