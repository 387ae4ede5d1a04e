/* What `convoy compile` writes and refuses, and the program that --main adds. */
#include "core/size.h"
#include "model/compile/text.h"
#include "tests/cli/support/onnx.h"
#include "tests/cli/support/writers.h"
#include "tests/compile/support.h"

#include <stdlib.h>

static void each_layer_is_described(void **state) {
    (void)state;
    expect_exit(0, "CONVOY_KERNEL=naive convoy compile " BUILTIN_MODEL
                   " --name digits --output-dir a/b --isa generic --json");
    assert_string_equal(text_in(printed_json(), "isa"), "generic");
    assert_int_equal(json_array_size(json_object_get(printed_json(), "files")), 2);
    expect_exit(0, "ls a/b");
    assert_string_equal(printed(), "digits.c\ndigits.h\n");
    expect_exit(0, "grep -v 0x a/b/digits.c");
    assert_contains(printed(), "Layer 2, \"Convolution110\": Conv+Add+Relu+MaxPool");
    assert_contains(printed(), "1x8x14x14,k=16,f=5x5,s=1,p=2,d=1,g=1 -> 1x16x4x4 on naive_generic");
    assert_contains(printed(), "-> 1x10 on dense_generic");
}

static void the_models_folder_leaves_no_trace(void **state) {
    (void)state;
    expect_exit(0, "cp " BUILTIN_MODEL " . && " COMPILE_NET "mnist8.onnx && mv out first");
    expect_exit(0, COMPILE_NET BUILTIN_MODEL " && diff -r -I '^    0x' first out");
}

#define ODD_TEXT                                                                                   \
    "/a/b:0 */ /* // ?\?/ ?\?= \"q\" %s%n \\u0041 \xFF\xE2\x80\xAE\r\n#error\n*\\\n/ \\"

/* The compiler is the judge of what the quoted form means. */
static void quoted_text_reads_back_the_same(void **state) {
    (void)state;
    FILE *source = fopen("quoted.c", "w");
    assert_non_null(source);
    fputs("#include <stdio.h>\n/* ", source);
    write_quoted(source, ODD_TEXT);
    fputs(" */\nint main(void) { fputs(", source);
    write_quoted(source, ODD_TEXT);
    fputs(", stdout); }\n", source);
    assert_int_equal(fclose(source), 0);
    expect_exit(0, COMPILER " quoted.c -o quoted && " EMULATOR " ./quoted");
    assert_string_equal(printed(), ODD_TEXT);
}

static void names_of_nodes_and_files_stay_text(void **state) {
    (void)state;
    const float weight = 2;
    save_model("odd?\?= \n#error.onnx", (struct one_node){.op_type = "Conv",
                                                          .name = ODD_TEXT,
                                                          .a_shape = "1x1x1x2",
                                                          .b_shape = "1x1x1x1",
                                                          .b_values = &weight});
    expect_exit(0, COMPILE_NET "odd*.onnx >/dev/null && " BUILD_NET " && " RUN_NET);
    assert_string_equal(printed(), "output: 0.00784313772 0.0156862754\n");
    expect_exit(0, "grep -F '/a/b:0' out/net.c");
}

/* The new names are as long as the old, so the file stays valid. */
static void names_of_tensors_stay_text(void **state) {
    (void)state;
    expect_exit(0, "LC_ALL=C sed 's|Input3|*/\\n#x\\\\|g; s|Plus214_Output_0|/a/b:0 /* ?\?/ */|g' "
                   "<" BUILTIN_MODEL " >renamed.onnx");
    expect_exit(0, COMPILE_NET "renamed.onnx && " BUILD_NET " && cat out/net.h");
    assert_contains(printed(), "784 /* \"*\\057\\012#x\\\\\", 1x1x28x28 */");
    assert_contains(printed(), "10 /* \"/a/b:0 /\\052 ?\\077/ *\\057\", 1x10 */");
}

static void the_program_reads_a_file_for_each_input(void **state) {
    (void)state;
    save_model("sub.onnx", (struct one_node){.op_type = "Sub", .a_shape = "1x?", .b_shape = "1"});
    expect_refusal("--shape", COMPILE_NET "sub.onnx");
    expect_exit(0, COMPILE_NET "sub.onnx --shape a=1x3 && " BUILD_NET);
    const float a[] = {1, 2, 3}, b = 0.5F;
    save_bytes("a.raw", (struct bytes){(const unsigned char *)a, sizeof a});
    save_bytes("b.raw", (struct bytes){(const unsigned char *)&b, sizeof b});
    expect_exit(0, RUN_NET " a.raw b.raw");
    assert_string_equal(printed(), "output: 0.5 1.5 2.5\n");
    expect_refusal("input_0 takes exactly 12 bytes", RUN_NET " b.raw b.raw");
    expect_refusal("input_1 takes exactly 4 bytes", RUN_NET " a.raw a.raw");
    expect_refusal("cannot read absent", RUN_NET " a.raw absent");
    expect_exit(2, RUN_NET " a.raw");
}

static void a_name_must_be_an_identifier_of_the_users_own(void **state) {
    (void)state;
    static const char *const names[] = {"",       "8ball",       "my-net",
                                        "../net", "caf\xC3\xA9", "convoy_conv"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_exit(2, "convoy compile " BUILTIN_MODEL " --name '%s' --output-dir none", names[i]);
        assert_contains(reported(), "convoy: --name ");
    }
    expect_exit(1, "test -e none");
}

static void a_target_out_of_reach_is_refused(void **state) {
    (void)state;
    const char *isas[4];
    const size_t count = usable_isas(isas);
    expect_refusal("on this CPU", COMPILE_NET BUILTIN_MODEL " --isa %s",
                   strcmp(isas[count - 1], "neon") == 0 ? "avx2" : "neon");
    expect_refusal("valid names", COMPILE_NET BUILTIN_MODEL " --isa sse9");
    expect_refusal("avx512+vnni, neon, neon+dot", COMPILE_NET BUILTIN_MODEL " --isa neon+vnni");
    expect_refusal("add --standalone", COMPILE_NET BUILTIN_MODEL " --isa scalar");
    expect_refusal("needs neon, which the target lacks",
                   "CONVOY_KERNEL=direct_6x16_neon " COMPILE_NET BUILTIN_MODEL
                   " --standalone --isa scalar");
    expect_refusal("valid names: generic, avx2, avx512, neon\n", "CONVOY_ISA=scalar convoy info");
}

static bool uses_a_feature(const char *options) {
    expect_exit(0, COMPILE_NET INT8_MODEL " %s --json", options);
    const bool reported_one = strchr(text_in(printed_json(), "target"), '+');
    assert_int_equal(reported_one, strstr(printed(), "_vnni_") || strstr(printed(), "_sdot_"));
    return reported_one;
}

static void a_feature_is_used_only_where_it_is_named(void **state) {
    (void)state;
    assert_false(uses_a_feature("--standalone"));
    assert_false(uses_a_feature("--standalone --isa avx2"));
    assert_false(uses_a_feature("--standalone --isa avx512"));
    assert_false(uses_a_feature("--standalone --isa neon"));
    assert_true(uses_a_feature("--standalone --isa avx2+vnni"));
    assert_true(uses_a_feature("--standalone --isa AVX512+VNNI"));
    assert_true(uses_a_feature("--standalone --isa neon+dot"));

    const char *isas[4];
    const size_t count = usable_isas(isas);
    char option[32];
    snprintf(option, sizeof option, "--isa %s", isas[count - 1]);
    assert_false(uses_a_feature(option));
}

/* A kernel that one of them remembers may be one that the other cannot use. */
static void targets_keep_their_own_choices(void **state) {
    (void)state;
    for (size_t i = 0; i < 4; i++) {
        expect_exit(0,
                    "CONVOY_TUNING=choices.txt convoy compile " INT8_MODEL
                    " --name net --output-dir tuned %s",
                    i % 2 ? "--standalone" : "");
        assert_null(strstr(reported(), "ignoring"));
    }
}

static void a_failure_changes_no_file(void **state) {
    (void)state;
    expect_exit(0, "rm -rf out && " COMPILE_NET BUILTIN_MODEL " && cp -r out before");
    save_model("strange.onnx", (struct one_node){.op_type = "Strange", .a_shape = "1"});
    expect_refusal("Strange", COMPILE_NET "strange.onnx");
    expect_refusal("cannot write out/net.c",
                   "trap '' XFSZ; ulimit -f 16; CONVOY_KERNEL=naive " COMPILE_NET BUILTIN_MODEL);
    expect_exit(0, "diff -r before out");

    expect_exit(0, "echo 'int mine;' | tee out/net_main.c >before/net_main.c");
    expect_refusal("net_main.c was not written by",
                   "CONVOY_KERNEL=naive " COMPILE_NET BUILTIN_MODEL);
    expect_exit(0, "diff -r before out && rm -r out");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layer_is_described),
        cmocka_unit_test(the_models_folder_leaves_no_trace),
        cmocka_unit_test(quoted_text_reads_back_the_same),
        cmocka_unit_test(names_of_nodes_and_files_stay_text),
        cmocka_unit_test(names_of_tensors_stay_text),
        cmocka_unit_test(the_program_reads_a_file_for_each_input),
        cmocka_unit_test(a_name_must_be_an_identifier_of_the_users_own),
        cmocka_unit_test(a_target_out_of_reach_is_refused),
        cmocka_unit_test(a_feature_is_used_only_where_it_is_named),
        cmocka_unit_test(targets_keep_their_own_choices),
        cmocka_unit_test(a_failure_changes_no_file),
    };
    return run_in_scratch_folder(tests);
}
