/* Model files, and external data, which must stay inside the model's folder. */
#include "tests/model/trial.h"
#include "tests/support/allocator.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[] = "/tmp/convoy-model-XXXXXX";

static void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

/* The neighbour's name starts with the folder's, to catch a comparison of prefixes. */
static int make_folders(void **state) {
    (void)state;
    if (!mkdtemp(root) || chdir(root) || mkdir("net", 0700) || mkdir("net/parts", 0700) ||
        mkdir("net2", 0700)) {
        return 1;
    }
    const float values[] = {9, 10, 20};
    write_file("net/model.onnx.data", values, sizeof values);
    write_file("net/parts/a..b", values + 1, 2 * sizeof(float));
    write_file("net2/secret", values, sizeof values);
    return symlink("../net2/secret", "net/escape") || symlink("../net2", "net/door") ||
           symlink("parts/a..b", "net/alias") || mkfifo("net/pipe", 0600);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int remove_folders(void **state) {
    (void)state;
    return chdir("/") || nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Writes net/model.onnx, loads it by `path`, and checks the result if it loads. */
static convoy_status try_external(const char *reference, const char *path) {
    struct text_model text =
        text_model("input x 2:1,2; Add x 2:@%s -> y; output y 2:11,22", reference);
    write_file("net/model.onnx", text.file.data, text.file.size);
    convoy_model *model;
    const convoy_status status = convoy_model_load(path, NULL, &model);
    if (status == CONVOY_OK) {
        struct tensors outputs = run_model(model, &text.inputs);
        assert_tensor(&outputs.at[0], &text.outputs.at[0], reference);
        release_outputs(&outputs);
    }
    convoy_model_destroy(model);
    release_text_model(&text);
    return status;
}

static convoy_status try_reference(const char *reference) {
    return try_external(reference, "net/model.onnx");
}

static void data_beside_or_below_the_model_is_read(void **state) {
    (void)state;
    assert_ok(try_reference("model.onnx.data,4,8"));
    assert_ok(try_reference("./model.onnx.data,4"));
    assert_ok(try_reference("parts/a..b"));
    assert_ok(try_reference("alias"));
}

static void a_cache_of_links_is_read(void **state) {
    (void)state;
    assert_int_equal(mkdir("snapshot", 0700), 0);
    assert_int_equal(symlink("../net/model.onnx", "snapshot/m.onnx"), 0);
    assert_int_equal(symlink("../net/model.onnx.data", "snapshot/m.data"), 0);
    assert_ok(try_external("m.data,4", "snapshot/m.onnx"));
}

static void data_elsewhere_is_refused(void **state) {
    (void)state;
    char absolute[64];
    snprintf(absolute, sizeof absolute, "%s/net2/secret", root);
    const char *const references[] = {"../net2/secret", "parts/../../net2/secret",
                                      absolute,         "escape",
                                      "door/secret",    "../missing"};
    for (size_t i = 0; i < COUNT_OF(references); i++) {
        assert_fails(try_reference(references[i]), CONVOY_INVALID, "outside the model's folder");
    }
}

static void bad_data_is_named(void **state) {
    (void)state;
    assert_fails(try_reference("gone"), CONVOY_IO_ERROR, "external data \"gone\": cannot open");
    assert_fails(try_reference("pipe"), CONVOY_IO_ERROR, "not a regular file");
    assert_fails(try_reference("model.onnx.data,8"), CONVOY_INVALID, "truncated");
    assert_fails(try_reference("model.onnx.data,99999999999999999999"), CONVOY_INVALID,
                 "truncated");
    assert_fails(try_reference("model.onnx.data,-4"), CONVOY_INVALID, "offset");
    assert_fails(try_reference("model.onnx.data,0,12"), CONVOY_INVALID, "length of 12");
}

static void a_bad_path_is_named(void **state) {
    (void)state;
    convoy_model *model;
    assert_fails(convoy_model_load("gone.onnx", NULL, &model), CONVOY_IO_ERROR,
                 "gone.onnx: cannot open");
    assert_fails(convoy_model_load("net", NULL, &model), CONVOY_IO_ERROR, "not a regular file");
    assert_fails(convoy_model_load(NULL, NULL, &model), CONVOY_INVALID, "path is null");
    write_file("huge.onnx", "", 0);
    assert_int_equal(truncate("huge.onnx", (off_t)1 << 31), 0);
    assert_fails(convoy_model_load("huge.onnx", NULL, &model), CONVOY_UNSUPPORTED, "limit");
}

/* Three layers of 256 KiB each. The length of the prefix moves their weights through every
 * alignment. The second layer's are computed while loading, and the third's are in float_data. */
static struct text_model large_model(int prefix_length) {
    return text_model("constant %.*s :0; input x 1x256x2x2:~; Conv x 256x256x1x1:~ -> a;"
                      "Transpose 256x256x1x1:~ -> t perm=[1,0,2,3]; Identity t -> w; Conv a w -> b;"
                      "Conv b f32!/256x256x1x1:~ -> y; output y",
                      prefix_length, "pppp");
}

static size_t mappings_of(const char *name) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    size_t count = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        count += strstr(line, name) != NULL;
    }
    fclose(maps);
    return count;
}

static void a_model_outlives_its_file(void **state) {
    (void)state;
    for (int prefix_length = 1; prefix_length <= 4; prefix_length++) {
        seed_random(1);
        struct text_model text = large_model(prefix_length);
        convoy_model *from_file, *from_memory;
        write_file("large.onnx", text.file.data, text.file.size);
        assert_ok(convoy_model_load("large.onnx", NULL, &from_file));
        assert_int_equal(mappings_of("large.onnx"), 0);
        write_file("large.onnx", "", 0);
        assert_ok(convoy_model_load_memory(text.file.data, text.file.size, NULL, &from_memory));
        memset(text.file.data, 0xFF, text.file.size);

        struct tensors got = run_model(from_file, &text.inputs);
        struct tensors expected = run_model(from_memory, &text.inputs);
        assert_memory_equal(got.at[0].data, expected.at[0].data, sizeof(float[256][2][2]));
        release_outputs(&got);
        release_outputs(&expected);
        convoy_model_destroy(from_file);
        convoy_model_destroy(from_memory);
        release_text_model(&text);
    }
}

static void large_external_data_is_mapped_at_any_offset(void **state) {
    (void)state;
    enum {
        COUNT = 20000,
        OFFSET = 4099
    };
    static uint8_t bytes[OFFSET + COUNT * sizeof(float)];
    for (size_t i = 0; i < COUNT; i++) {
        memcpy(bytes + OFFSET + i * sizeof(float), &(float){(float)i + 1}, sizeof(float));
    }
    write_file("large.data", bytes, sizeof bytes);
    struct text_model text =
        text_model("input x :1; Mul x %d:@large.data,%d -> y; output y %d:#", COUNT, OFFSET, COUNT);
    write_file("small.onnx", text.file.data, text.file.size);
    convoy_model *model;
    assert_ok(convoy_model_load("small.onnx", NULL, &model));
    assert_int_equal(mappings_of("large.data"), 0);
    write_file("large.data", "", 0);
    struct tensors outputs = run_model(model, &text.inputs);
    assert_memory_equal(outputs.at[0].data, text.outputs.at[0].data, COUNT * sizeof(float));
    release_outputs(&outputs);
    convoy_model_destroy(model);
    release_text_model(&text);
}

static convoy_status load_with_sidecar(void *context) {
    (void)context;
    return try_reference("model.onnx.data,4");
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(load_with_sidecar, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_beside_or_below_the_model_is_read),
        cmocka_unit_test(a_cache_of_links_is_read),
        cmocka_unit_test(data_elsewhere_is_refused),
        cmocka_unit_test(bad_data_is_named),
        cmocka_unit_test(a_bad_path_is_named),
        cmocka_unit_test(a_model_outlives_its_file),
        cmocka_unit_test(large_external_data_is_mapped_at_any_offset),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, make_folders, remove_folders);
}
