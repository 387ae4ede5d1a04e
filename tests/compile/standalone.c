/* What `convoy compile --standalone` promises. everything.c tests its arithmetic. */
#include "tests/cli/support/onnx.h"
#include "tests/compile/support.h"

#define STANDALONE "CONVOY_TUNING=off convoy compile --standalone "
#define SMALL_NET STANDALONE "relu.onnx --name net --output-dir small"

static void save_small_model(void) {
    save_model("relu.onnx", (struct one_node){.op_type = "Relu", .a_shape = "1x3"});
}

/* One of the models has the name of a function in the kernels, less its _run. */
static void two_models_need_only_a_compiler(void **state) {
    (void)state;
    expect_exit(0, "CONVOY_KERNEL=direct " STANDALONE BUILTIN_MODEL
                   " --name pixel --output-dir two --isa scalar");
    expect_exit(0, "CONVOY_KERNEL=naive CONVOY_THREADS=4 " STANDALONE BUILTIN_MODEL
                   " --name net --output-dir two --isa generic --main");
    expect_exit(0, "ls two");
    assert_string_equal(printed(), "net.c\nnet.h\nnet_main.c\npixel.c\npixel.h\n");
    expect_exit(0, BARE_COMPILER
                " -c two/*.c && nm -g --defined-only net.o pixel.o | grep -o ' T .*'");
    assert_string_equal(printed(), " T net_run\n T pixel_run\n");
    expect_exit(
        1, "nm -u net.o pixel.o | grep -E 'alloc|free|printf|puts|pthread|omp|tls|convoy|Sleef'");
    expect_exit(0, BARE_COMPILER " -static net.o pixel.o net_main.o -lm -o both && " EMULATOR
                                 " ./both >got");
    expect_exit(0, "CONVOY_KERNEL=naive " COMPILE_NET BUILTIN_MODEL " --isa generic && " BUILD_NET
                   " && " RUN_NET " >expected");
    expect_exit(0, "diff expected got");
}

static void only_what_runs_is_copied(void **state) {
    (void)state;
    expect_exit(0, "CONVOY_KERNEL=direct " STANDALONE BUILTIN_MODEL
                   " --name net --output-dir lean --isa scalar --json");
    const double weight_bytes = number_in(printed_json(), "weight_bytes");
    assert_true(weight_bytes >= 5994 * sizeof(float) && weight_bytes < 25000);
    expect_exit(0, "grep 'NET_SCRATCH_BYTES %.0f$' lean/net.h",
                number_in(printed_json(), "scratch_bytes"));
    expect_exit(0, "grep -q 'static const struct tiled_plan\\|struct tiled_plan plan;' lean/net.c "
                   "&& grep -q '.filter_height = 5' lean/net.c");
    expect_exit(0, "grep -c 'static const .* float constant_' lean/net.c");
    assert_string_equal(printed(), "3\n");
    expect_exit(
        1,
        "grep -E 'write_plan|packed_bytes\\(|refuses|winograd|stdio|stdlib|_Thread_local|#include "
        "\"[^n]' lean/net.c");
}

/* tests/model/footprint.c has the rest. */
static void size_is_preferred_when_asked(void **state) {
    (void)state;
    const char *line =
        "CONVOY_TUNING=off CONVOY_ISA=generic convoy compile --standalone " BUILTIN_MODEL
        " --name net --output-dir sized --json --optimize";
    expect_exit(0, "%s speed", line);
    const double for_speed = number_in(printed_json(), "weight_bytes");
    expect_exit(0, "%s size", line);
    assert_true(number_in(printed_json(), "weight_bytes") < for_speed);
    expect_exit(2, "%s small", line);
    assert_contains(reported(), "size or speed, not 'small'");
}

static double bytes_for(const char *model, const char *isa, const char *goal) {
    expect_exit(0, STANDALONE "%s --isa %s --optimize %s --name net --output-dir sized --json",
                model, isa, goal);
    return number_in(printed_json(), "weight_bytes") + number_in(printed_json(), "scratch_bytes");
}

/* The smallest kernel of each layer makes neither of these smaller. */
static void size_never_takes_more_than_speed(void **state) {
    (void)state;
    assert_true(bytes_for(INT8_MODEL, "avx2", "size") <= bytes_for(INT8_MODEL, "avx2", "speed"));
    skip_without(ZOO_MODEL);
    const char *model = "shared/models/kws-dscnn/model.onnx";
    assert_true(bytes_for(model, "scalar", "size") <= bytes_for(model, "scalar", "speed"));
}

/* The model has four blocks of one shape, a convolution before them and two layers after. */
static void equal_layers_share_a_plan(void **state) {
    (void)state;
    skip_without(ZOO_MODEL);
    expect_exit(0, STANDALONE
                "shared/models/kws-dscnn/model.onnx --isa scalar --name net --output-dir kws");
    expect_exit(0, "grep -c ' plan_[0-9]* = ' kws/net.c");
    assert_string_equal(printed(), "5\n");
}

static void compiling_again_leaves_nothing_stale(void **state) {
    (void)state;
    save_small_model();
    expect_exit(0, SMALL_NET " --main && cp small/net.c first.c && " SMALL_NET
                             " && cmp first.c small/net.c && ls small >list");
    expect_exit(0, "cat list");
    assert_string_equal(printed(), "net.c\nnet.h\n");

    expect_exit(0, "echo 'int mine;' >small/net_main.c && " SMALL_NET
                   " && grep mine small/net_main.c");
    expect_exit(0, "rm small/net_main.c && " STANDALONE
                   "relu.onnx --name net_main --output-dir small && " SMALL_NET
                   " && test -f small/net_main.c");
    expect_refusal("net.c was not written by", "echo 'int mine;' >small/net.c && " SMALL_NET);
    expect_exit(0, "grep mine small/net.c && rm -r small");
}

static void what_cannot_work_is_refused(void **state) {
    (void)state;
    save_small_model();
    expect_exit(2, SMALL_NET " --threads 2");
    assert_contains(reported(), "one thread");
    expect_exit(0, SMALL_NET " --threads 1");
    expect_refusal("-fno-fast-math", BARE_COMPILER " -ffast-math -c small/net.c");
    const char *isas[4];
    const size_t count = usable_isas(isas);
    expect_exit(0, SMALL_NET " --isa %s", strcmp(isas[count - 1], "neon") == 0 ? "avx2" : "neon");
    assert_null(strstr(printed(), "CPU:")); /* this one has no say in that code */
    expect_refusal("another --isa", BARE_COMPILER " -c small/net.c");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_models_need_only_a_compiler),
        cmocka_unit_test(only_what_runs_is_copied),
        cmocka_unit_test(size_is_preferred_when_asked),
        cmocka_unit_test(size_never_takes_more_than_speed),
        cmocka_unit_test(equal_layers_share_a_plan),
        cmocka_unit_test(compiling_again_leaves_nothing_stale),
        cmocka_unit_test(what_cannot_work_is_refused),
    };
    return run_in_scratch_folder(tests);
}
