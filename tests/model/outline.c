/* What a file declares can be read without loading it. */
#include "model/outline.h"
#include "tests/model/trial.h"
#include "tests/support/allocator.h"

/* Refused, with open dimensions, an input that is dropped, and a node that nothing reads. */
#define MODEL                                                                                      \
    "opset 13; input idle str/1:; input x 1x2x4x4:~ Nx2xHx4; Conv x 3x2x1x1:~ -> a; Relu a -> b;"  \
    "Wibble b i8/5:# -> c domain=com.example; Relu c -> y; Add x 100:~ -> dead; output y"

static void a_refused_model_with_open_dimensions_is_described(void **state) {
    (void)state;
    struct text_model text = text_model(MODEL);
    convoy_outline *outline;
    assert_ok(convoy_outline_read_memory(text.file.data, text.file.size, &outline));
    release_text_model(&text);

    assert_int_equal(convoy_outline_input_count(outline), 1);
    const convoy_declared_tensor *x = convoy_outline_input(outline, 0);
    assert_string_equal(x->name, "x");
    assert_int_equal(x->type, CONVOY_FLOAT32);
    assert_string_equal(x->type_name, "float32");
    assert_true(x->has_shape && x->rank == 4);
    assert_memory_equal(x->dims, ((int64_t[]){-1, 2, -1, 4}), 4 * sizeof(int64_t));
    assert_string_equal(x->symbols[0], "N");
    assert_null(x->symbols[1]);
    assert_string_equal(x->symbols[2], "H");
    assert_int_equal(convoy_outline_output_count(outline), 1);
    assert_string_equal(convoy_outline_output(outline, 0)->name, "y");
    assert_null(convoy_outline_input(outline, 1));
    assert_null(convoy_outline_output(outline, 1));

    assert_int_equal(outline->opset, 13);
    assert_int_equal(outline->node_count, 4);
    assert_int_equal(outline->operator_count, 3);
    assert_string_equal(outline->operators[0].name, "Relu");
    assert_int_equal(outline->operators[0].count, 2);
    assert_string_equal(outline->operators[2].name, "com.example.Wibble");
    assert_int_equal(outline->weights, 6 + 5);
    assert_int_equal(outline->weight_bytes, 6 * 4 + 5);
    convoy_outline_destroy(outline);
}

static void bad_arguments_and_files_are_named(void **state) {
    (void)state;
    convoy_outline *outline;
    assert_fails(convoy_outline_read("absent.onnx", &outline), CONVOY_IO_ERROR, "absent.onnx");
    assert_null(outline);
    assert_fails(convoy_outline_read(NULL, &outline), CONVOY_INVALID, "path is null");
    assert_fails(convoy_outline_read("absent.onnx", NULL), CONVOY_INVALID, "outline is null");
    assert_fails(convoy_outline_read_memory(NULL, 1, &outline), CONVOY_INVALID, "bytes is null");
    assert_fails(convoy_outline_read_memory(NULL, 0, &outline), CONVOY_INVALID, "empty");
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    struct text_model text = text_model(MODEL);
    convoy_status status = CONVOY_OUT_OF_MEMORY;
    for (size_t call = 1; status != CONVOY_OK; call++) {
        struct test_heap heap = {.fail_call = call};
        use_test_heap(&heap);
        convoy_outline *outline;
        status = convoy_outline_read_memory(text.file.data, text.file.size, &outline);
        convoy_outline_destroy(outline);
        assert_int_equal(heap.live, 0);
        assert_ok(convoy_set_allocator(NULL));
        assert_int_equal(status, heap.calls < call ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    }
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_model_with_open_dimensions_is_described),
        cmocka_unit_test(bad_arguments_and_files_are_named),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
