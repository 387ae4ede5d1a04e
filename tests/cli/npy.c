#include "cli/formats/npy.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/tensor.h"
#include "tests/cli/support/shell.h"
#include "tests/cli/support/writers.h"
#include "tests/support/allocator.h"

#include <math.h>

/* For whole values from 1 to 31. */
static uint64_t encode(const char *type, int value) {
    if (type[0] != 'f') {
        return (uint64_t)value;
    }
    const int bytes = type[1] - '0', exponent = ilogb(value);
    const int fraction_bits = (int[]){[2] = 10, [4] = 23, [8] = 52}[bytes];
    const int bias = (1 << (8 * bytes - fraction_bits - 2)) - 1;
    return ((uint64_t)(bias + exponent - 1) << fraction_bits) +
           ((uint64_t)value << (fraction_bits - exponent));
}

/* 1 to 24 in the shape 2x3x4. */
static struct buffer counting_array(int version, const char *type, bool big, bool fortran) {
    struct buffer file =
        npy_header(version, (char[]){big ? '>' : '<', type[0], type[1], 0}, fortran, "(2, 3, 4)");
    for (int i = 0; i < 24; i++) {
        const int value = 1 + (fortran ? i % 2 * 12 + i / 2 % 3 * 4 + i / 6 : i);
        put_number(&file, encode(type, value), (size_t)(type[1] - '0'), big);
    }
    return file;
}

static void every_way_of_saving_gives_the_same_values(void **state) {
    (void)state;
    static const char *const types[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8"};
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        for (int way = 0; way < 12; way++) {
            const struct buffer file = counting_array(1 + way / 4, types[type], way & 1, way & 2);
            convoy_tensor *tensor;
            char dims[DIMS_TEXT_BYTES];
            assert_ok(decode_npy(bytes_of(&file), &tensor));
            assert_string_equal(format_dims(tensor, dims), "2x3x4");
            for (size_t i = 0; i < 24; i++) {
                assert_true(tensor_value(tensor, tensor->data, i) == i + 1);
            }
            convoy_release(tensor);
        }
    }
}

static void extreme_values_survive(void **state) {
    (void)state;
    static const struct {
        const char *type;
        uint64_t bits;
        double value;
    } cases[] = {{"<f2", 0x0001, 0x1p-24},
                 {"<f2", 0xFBFF, -65504},
                 {"<f2", 0x7C00, INFINITY},
                 {"<f2", 0x7E00, NAN},
                 {"|i1", 0x80, -128},
                 {"|u1", 0xFF, 255},
                 {"<u4", UINT32_MAX, UINT32_MAX},
                 {"<i8", UINT64_MAX, -1},
                 {"|b1", 1, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer file = npy_header(1, cases[i].type, false, "()");
        put_number(&file, cases[i].bits, (size_t)(cases[i].type[2] - '0'), false);
        convoy_tensor *tensor;
        assert_ok(decode_npy(bytes_of(&file), &tensor));
        const double value = tensor_value(tensor, tensor->data, 0);
        assert_true(isnan(cases[i].value) ? isnan(value) : value == cases[i].value);
        convoy_release(tensor);
    }
}

static void a_bad_header_is_named_before_any_allocation(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"<c8", "(1,)", "complex"},
        {"|O", "(1,)", "pickled"},
        {"<U3", "(1,)", "text"},
        {"<f4", "(-1,)", "'shape'"},
        {"<f4", "(1000000,)", "truncated"},
        {"<f4", "(100000, 100000)", "limit"},
        {"<f4", "(4294967296, 4294967296)", "overflows"},
        {"<f4", "(1,1,1,1,1,1,1,1,1)", "rank"},
    };
    struct test_heap heap = {0};
    use_test_heap(&heap);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct buffer file = npy_header(1, cases[i][0], false, cases[i][1]);
        convoy_tensor *tensor;
        assert_int_not_equal(decode_npy(bytes_of(&file), &tensor), CONVOY_OK);
        assert_contains(convoy_last_error(), cases[i][2]);
    }
    assert_int_equal(heap.calls, 0);
    assert_ok(convoy_set_allocator(NULL));
}

static void bad_data_is_refused(void **state) {
    (void)state;
    convoy_tensor *tensor;
    struct buffer file = counting_array(1, "f4", false, false);
    for (size_t size = 0; size < file.size; size++) {
        assert_int_equal(decode_npy((struct bytes){file.data, size}, &tensor), CONVOY_INVALID);
    }
    file = npy_header(1, "<f8", false, "(1,)");
    put_bytes(&file, &(double){1e300}, sizeof(double));
    assert_fails(decode_npy(bytes_of(&file), &tensor), CONVOY_INVALID, "too large for float32");
    file = npy_header(4, "<f4", false, "(0,)");
    assert_fails(decode_npy(bytes_of(&file), &tensor), CONVOY_UNSUPPORTED, "version 4");
}

static void a_saved_file_has_the_header_that_numpy_wants(void **state) {
    (void)state;
    static const char start[] =
        "\x93NUMPY\1\0\x76\0{'descr': '<i8', 'fortran_order': False, 'shape': (1,), }  ";
    assert_ok(save_npy("saved.npy",
                       &(convoy_tensor){.type = CONVOY_INT64, .rank = 1, .dims = &(size_t){1}},
                       &(int64_t){7}));
    struct bytes file;
    assert_ok(read_file("saved.npy", 1000, &file));
    assert_int_equal(file.size, 128 + 8);
    assert_memory_equal(file.data, start, sizeof start - 1);
    assert_memory_equal(file.data + 126, " \n\7", 3);
    release_bytes(&file);
}

static convoy_status decode_and_release(void *file) {
    convoy_tensor *tensor;
    const convoy_status status = decode_npy(bytes_of(file), &tensor);
    convoy_release(tensor);
    return status;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    struct buffer file = counting_array(1, "f4", false, false);
    fail_each_allocation(decode_and_release, &file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_values),
        cmocka_unit_test(extreme_values_survive),
        cmocka_unit_test(a_bad_header_is_named_before_any_allocation),
        cmocka_unit_test(bad_data_is_refused),
        cmocka_unit_test(a_saved_file_has_the_header_that_numpy_wants),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return run_in_scratch_folder(tests);
}
