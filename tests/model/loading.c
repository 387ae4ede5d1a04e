/* Inputs, symbolic dimensions and odd but valid files. */
#include "core/memory.h"
#include "model/read/tensor_proto.h"
#include "tests/model/trial.h"
#include "tests/support/allocator.h"

#include <stdio.h>

static convoy_status load_with(const struct text_model *text, const convoy_tensor *inputs,
                               size_t count, convoy_model **model) {
    const convoy_model_options options = {
        .size = sizeof options, .inputs = inputs, .input_count = count};
    return convoy_model_load_memory(text->file.data, text->file.size, &options, model);
}

#define SHAPED(name_, ...)                                                                         \
    (convoy_tensor) {                                                                              \
        .name = (name_), .rank = COUNT_OF(((size_t[]){__VA_ARGS__})), .dims = (size_t[]) {         \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static void assert_dims(const convoy_tensor *tensor, convoy_tensor expected) {
    assert_string_equal(tensor->name, expected.name);
    assert_int_equal(tensor->rank, expected.rank);
    assert_memory_equal(tensor->dims, expected.dims, expected.rank * sizeof(size_t));
}

static void symbolic_dimensions_come_from_the_given_inputs(void **state) {
    (void)state;
    struct text_model text =
        text_model("input a : Nx3xW; input b : -1x1xW; Add a b -> y; output y; output b");
    convoy_model *model;
    assert_fails(load_with(&text, NULL, 0, &model), CONVOY_INVALID,
                 "input \"a\": its shape <N>x3x<W> has symbolic dimensions");

    assert_ok(load_with(&text, &SHAPED("b", 1, 1, 7), 1, &model));
    assert_dims(convoy_model_input(model, 0), SHAPED("a", 1, 3, 7));
    assert_dims(convoy_model_output(model, 1), SHAPED("b", 1, 1, 7));
    assert_null(convoy_model_input(model, 2));
    assert_null(convoy_model_output(model, 2));
    convoy_model_destroy(model);

    const convoy_tensor both[] = {SHAPED(NULL, 2, 1, 5), SHAPED("a", 2, 3, 5), SHAPED(NULL, 1)};
    assert_ok(load_with(&text, both, 2, &model));
    assert_dims(convoy_model_output(model, 0), SHAPED("y", 2, 3, 5));
    convoy_model_destroy(model);

    assert_fails(load_with(&text, both, 3, &model), CONVOY_INVALID, "the model has 2: a, b");
    assert_fails(load_with(&text, &SHAPED("c", 1), 1, &model), CONVOY_INVALID, "no input \"c\"");
    assert_fails(load_with(&text, &SHAPED("a", 1, 4, 5), 1, &model), CONVOY_INVALID,
                 "takes the shape <N>x3x<W>, not 1x4x5");
    assert_fails(load_with(&text, &SHAPED("a", 3, 5), 1, &model), CONVOY_INVALID, "not 3x5");
    const convoy_tensor twice[] = {SHAPED("a", 1, 3, 5), SHAPED("a", 1, 3, 5)};
    assert_fails(load_with(&text, twice, 2, &model), CONVOY_INVALID, "given twice");
    const convoy_tensor integers = {"a", CONVOY_INT64, 3, (size_t[]){1, 3, 1}, (int64_t[3]){0}};
    assert_fails(load_with(&text, &integers, 1, &model), CONVOY_INVALID, "float32, not int64");
    release_text_model(&text);
}

static void an_input_that_decides_a_shape_is_fixed(void **state) {
    (void)state;
    struct text_model text =
        text_model("input x 6:#; input rows i64/1:2; Concat rows i64/1:-1 -> shape axis=0;"
                   "Reshape x shape -> y; output y 2x3:#");
    check_text_model(&text, "rows");
    convoy_model *model;
    assert_fails(load_with(&text, NULL, 0, &model), CONVOY_INVALID, "\"rows\": it decides a shape");
    assert_ok(load_text_model(&text, NULL, &model));
    assert_null(convoy_model_input(model, 0)->data);
    assert_non_null(convoy_model_input(model, 1)->data);
    float y[6];
    const void *inputs[] = {text.inputs.at[0].data, NULL};
    assert_ok(convoy_model_run(model, inputs, (void *[]){y}, NULL));
    inputs[1] = &(int64_t){3};
    assert_fails(convoy_model_run(model, inputs, (void *[]){y}, NULL), CONVOY_INVALID,
                 "\"rows\" decides a shape");
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void weights_may_be_inputs_and_nodes_out_of_order(void **state) {
    (void)state;
    check_text("input x 1x1x2:#; input w 1x1x1:3; Conv x w -> y; output y 1x1x2:3,6");
    check_text("input x 2:#; Add a b -> y; Neg a -> b; Add x x -> a; output y 2:0,0");
    check_text("input x 0x1x2x2:; Conv x 3x1x1x1:~ -> y; output y 0x3x2x2:");
}

static void odd_files_stay_on_the_fast_path(void **state) {
    (void)state;
    struct text_model text =
        text_model("input x 1x1x2:1,-2; input w 1x1x1:; constant w 1x1x1:3; Conv x w - -> a;"
                   "Concat i64/0: i64/1:1 -> one axis=0; Cast one -> f to=1; Squeeze f -> scalar;"
                   "Clip a - scalar -> y; output y 1x1x2:1,-6");
    text.inputs.count = 1; /* w is an initializer, although it is listed as an input */
    check_text_model(&text, "odd");
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    assert_string_equal(layers_of(model), "Conv+Clip");
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void an_unused_input_needs_no_shape_and_no_working_type(void **state) {
    (void)state;
    struct text_model text =
        text_model("input mask u8/1:1; input x 1:2; input spare : NxW; Neg x -> y; output y");
    convoy_model *model;
    assert_ok(load_with(&text, NULL, 0, &model));
    assert_int_equal(convoy_model_input_count(model), 2);
    assert_dims(convoy_model_input(model, 1), SHAPED("spare", 1, 1));
    convoy_model_destroy(model);
    assert_ok(load_with(&text, text.inputs.at, 1, &model));
    assert_int_equal(convoy_model_input(model, 0)->type, CONVOY_UINT8);
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void keep_warning(void *context, convoy_log_level level, const char *message) {
    if (level == CONVOY_LOG_WARNING) {
        snprintf(context, 256, "%s", message);
    }
}

static void only_a_newer_opset_gets_a_warning(void **state) {
    (void)state;
    for (int opset = 29; opset <= 30; opset++) {
        char warning[256] = "";
        const convoy_dispatcher_options settings = {
            .size = sizeof settings, .log = keep_warning, .log_context = warning};
        convoy_model_options options = {.size = sizeof options};
        assert_ok(convoy_dispatcher_create(&settings, &options.dispatcher));
        struct text_model text = text_model("opset %d; input x 1:2; Neg x -> y; output y", opset);
        convoy_model *model;
        assert_ok(convoy_model_load_memory(text.file.data, text.file.size, &options, &model));
        assert_true(opset == 30 ? strstr(warning, "opset 30") != NULL : !*warning);
        convoy_model_destroy(model);
        convoy_dispatcher_destroy(options.dispatcher);
        release_text_model(&text);
    }
}

/* Returns the allocations that loading took. */
static size_t load_chain(size_t length) {
    char *nodes = calloc(length, 48);
    for (size_t i = 0, used = 0; i < length; i++) {
        used += (size_t)sprintf(nodes + used, "Add v%zu one -> v%zu;", i, i + 1);
    }
    struct text_model text = text_model("input v0 i32/1:0; constant one i32/:1; %s"
                                        "output v%zu i32/1:%zu",
                                        nodes, length, length);
    check_text_model(&text, "a long chain");
    struct test_heap heap = {0};
    use_test_heap(&heap);
    convoy_model *model;
    assert_ok(load_text_model(&text, NULL, &model));
    assert_int_equal(convoy_model_scratch_bytes(model), 0);
    convoy_model_destroy(model);
    assert_ok(convoy_set_allocator(NULL));
    release_text_model(&text);
    free(nodes);
    return heap.calls;
}

static void a_long_chain_loads_in_proportion(void **state) {
    (void)state;
    const size_t short_chain = load_chain(1000), long_chain = load_chain(10000);
    assert_in_range(long_chain, 9 * short_chain, 10 * short_chain);
}

static void a_tensor_file_is_read(void **state) {
    (void)state;
    convoy_tensor *tensor;
    struct bytes file = text_tensor("t", "i64/2x1:-5,6");
    assert_ok(convoy_tensor_proto_read(file.data, file.size, &tensor));
    assert_dims(tensor, SHAPED("t", 2, 1));
    assert_memory_equal(tensor->data, ((int64_t[]){-5, 6}), 16);
    convoy_release(tensor);
    assert_fails(convoy_tensor_proto_read(file.data, file.size - 1, &tensor), CONVOY_INVALID,
                 "truncated");
    free(file.data);
    file = text_tensor("t", "f64/1:1");
    assert_fails(convoy_tensor_proto_read(file.data, file.size, &tensor), CONVOY_UNSUPPORTED,
                 "float64");
    free(file.data);
}

static convoy_status load_and_destroy(void *text) {
    convoy_model *model = NULL;
    const convoy_status status = load_text_model(text, NULL, &model);
    assert_true((status == CONVOY_OK) == (model != NULL));
    convoy_model_destroy(model);
    return status;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    static const char *const texts[] = {
        "input x 1x2x4x4:~; input w 2x2x3x3:~; Pad x i64/8:0,0,1,1,0,0,1,1 -> a; Conv a w -> b;"
        "BatchNormalization b 2:~ 2:~ 2:~ 2:# -> c; Add c x -> d;"
        "ConvTranspose d 2x1x3x3:~ -> e strides=[2,2] pads=[1,1,1,1]; output e",
        "input x 4x4:~; MatMul x 4x4:~ -> a; Gemm a x a -> b beta=2.; Flatten b -> c axis=0;"
        "BatchNormalization c 16:~ 16:~ 16:~ 16:# -> d; MatMul d 16x2:~ -> y; output y",
        "input x 1x2x2:~; Resize x - 3:1,1,2 -> a mode=linear; Resize a - 3:1,1.5,1 -> b;"
        "Pad b i64/6:0,0,1,0,0,0 -> c mode=edge; Pad c i64/6:0,0,1,0,0,0 -> d; Shape d -> s;"
        "ConstantOfShape s -> z; Cast f16/:0 -> h to=1; Add z h -> k; Add d k -> y; output y",
        "input x i32/2x2:#; Gemm x x x -> a transA=1; Clip a i32/:0 -> b; Abs b -> c;"
        "Cast c -> d to=1; Swish d -> e alpha=2.; Sigmoid e -> f; Mul e f -> y; output y",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct text_model text = text_model("%s", texts[i]);
        fail_each_allocation(load_and_destroy, &text);
        release_text_model(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbolic_dimensions_come_from_the_given_inputs),
        cmocka_unit_test(an_input_that_decides_a_shape_is_fixed),
        cmocka_unit_test(weights_may_be_inputs_and_nodes_out_of_order),
        cmocka_unit_test(odd_files_stay_on_the_fast_path),
        cmocka_unit_test(an_unused_input_needs_no_shape_and_no_working_type),
        cmocka_unit_test(only_a_newer_opset_gets_a_warning),
        cmocka_unit_test(a_long_chain_loads_in_proportion),
        cmocka_unit_test(a_tensor_file_is_read),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
