/* A twin must choose, pack and plan as the real set does. Each CPU tests the sets that it has. */
#include "core/memory.h"
#include "dispatch/caches.h"
#include "dispatch/check/check.h"
#include "dispatch/check/layer_shape.h"
#include "dispatch/check/random_request.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "dispatch/targets/targets.h"
#include "model/compile/program.h"
#include "tests/kernels/support.h"
#include "tests/model/trial.h"

#include <stdlib.h>

static const struct conv_kernel *twin_of(const struct conv_kernel *real) {
    for (size_t i = 0; i < convoy_portable_kernel_count; i++) {
        if (strcmp(convoy_portable_kernels[i]->name, real->name) == 0) {
            return convoy_portable_kernels[i];
        }
    }
    fail_msg("%s has no twin", real->name);
    return real;
}

/* Returns whether they take the request. */
static bool assert_same_needs(const struct conv_kernel *const kernels[2],
                              const struct conv_request *request, struct conv_plan plans[2]) {
    const char *refusal = convoy_plan_conv(kernels[0], request, kernels[0]->isa, &plans[0]);
    const char *twins_refusal = convoy_plan_conv(kernels[1], request, kernels[0]->isa, &plans[1]);
    assert_string_equal(refusal ? refusal : "", twins_refusal ? twins_refusal : "");
    if (refusal) {
        return false;
    }
    assert_int_equal(plans[0].stages.passes, plans[1].stages.passes);
    assert_int_equal(plans[0].stages.kernel.tasks, plans[1].stages.kernel.tasks);
    assert_int_equal(plans[0].packed_bytes, plans[1].packed_bytes);
    assert_int_equal(plans[0].kernel_plan_bytes, plans[1].kernel_plan_bytes);
    assert_int_equal(plans[0].scratch_bytes, plans[1].scratch_bytes);
    assert_true(plans[0].cycles == plans[1].cycles);
    return true;
}

static void assert_same_packing(const struct check_case *check, const struct conv_plan plans[2]) {
    const struct conv_parameters parameters = parameters_of(&check->random.operands);
    void *packed[2];
    for (size_t i = 0; i < 2; i++) {
        packed[i] = convoy_allocate_aligned(plans[i].packed_bytes, 1);
        assert_non_null(packed[i]);
        convoy_pack_parameters(&plans[i], &parameters, packed[i]);
    }
    if (memcmp(packed[0], packed[1], plans[0].packed_bytes) != 0) {
        fail_msg("the twin of %s packs other bytes, for seed %llu", plans[0].kernel->name,
                 (unsigned long long)check->seed);
    }
    convoy_release(packed[0]);
    convoy_release(packed[1]);
}

/* The padding in a plan may hold anything, so the real kernel runs the twin's plan instead. */
static void assert_plan_runs(const struct check_case *check, const struct conv_kernel *real,
                             const struct conv_kernel *twin) {
    struct conv_kernel joined = *twin;
    joined.run = real->run;
    struct check_result result;
    assert_ok(convoy_check_kernel(check, &joined, &result));
    if (result.verdict != CHECK_PASSED) {
        fail_msg("on its twin's plan: %s", result.report);
    }
}

static void compare_with_twin(const struct conv_kernel *real) {
    enum {
        MOST_SEEDS = 20000
    };
    const size_t wanted = quick() ? 1 : 4;
    const struct conv_kernel *const kernels[2] = {real, twin_of(real)};
    assert_ptr_not_equal(kernels[0], kernels[1]);
    assert_int_equal(kernels[0]->features, kernels[1]->features);
    size_t cases = 0;
    for (uint64_t i = 1; i < MOST_SEEDS && cases < wanted; i++) {
        const uint64_t seed = i % 2 || quick() ? i / 2 : seed_in_class(SIZE_SMALL, i);
        const convoy_conv_shape shape = convoy_shape_of_seed(seed);
        struct conv_request request;
        struct conv_plan plans[2];
        assert_ok(convoy_random_request_of(real->type, &shape, seed, &request));
        if (assert_same_needs(kernels, &request, plans)) {
            struct check_case check;
            assert_ok(convoy_case_prepare(&request, seed, &check));
            assert_same_packing(&check, plans);
            assert_plan_runs(&check, real, kernels[1]);
            convoy_case_release(&check);
            cases++;
        }
    }
    assert_int_equal(cases, wanted);
}

static void each_kernel_agrees_with_its_twin(void **state) {
    (void)state;
    size_t compared = 0;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *real = convoy_kernel_at(i);
        if (real->isa != ISA_GENERIC && can_run(convoy_cpu_isas(), real)) {
            compare_with_twin(real);
            compared++;
        }
    }
    if (compared == 0) {
        skip();
    }
}

/* The model is the file at `path`, or else `text`. Free the result. */
static char *standalone_source(const char *path, const struct text_model *text,
                               const struct target *target) {
    const convoy_dispatcher_options settings = {.size = sizeof settings, .tuning_file = "off"};
    convoy_model_options options = {.size = sizeof options};
    assert_ok(convoy_dispatcher_create_for(target, &settings, &options.dispatcher));
    convoy_model *model;
    assert_ok(path ? convoy_model_load(path, &options, &model)
                   : convoy_model_load_memory(text->file.data, text->file.size, &options, &model));
    char *source;
    size_t bytes;
    FILE *stream = open_memstream(&source, &bytes);
    assert_non_null(stream);
    const struct program program = {
        .name = "net", .model_file = "net.onnx", .model = model, .standalone = true};
    assert_ok(write_standalone_source(stream, &program));
    assert_int_equal(fclose(stream), 0);
    convoy_model_destroy(model);
    convoy_dispatcher_destroy(options.dispatcher);
    return source;
}

static void assert_same_source(const char *path, const struct text_model *text, enum isa isa) {
    struct foreign_cpu like_this_one = *convoy_foreign_cpu(isa);
    like_this_one.caches = convoy_cpu_caches();
    like_this_one.core = convoy_cpu_core();
    const isa_set isas = convoy_cpu_isas() & convoy_isas_up_to(isa);
    char *real = standalone_source(path, text, &(struct target){isas, NULL});
    char *twins = standalone_source(path, text, &(struct target){isas, &like_this_one});
    if (strcmp(real, twins) != 0) {
        fail_msg("the twin of %s writes other C for %s", convoy_isa_name(isa),
                 path ? path : "the text model");
    }
    free(real);
    free(twins);
}

/* Standalone code has each field of each plan, and all the packed bytes. */
static void models_come_out_the_same(void **state) {
    (void)state;
    if (convoy_cpu_isas() == ISA_BIT(ISA_GENERIC)) {
        skip();
    }
    struct text_model text =
        text_model("input x 1x20x12x12:~; Transpose 20x24x3x3:~ -> w perm=[1,0,2,3];"
                   "Conv x w -> a pads=[1,1,1,1]; Conv a 24x1x5x5:~ -> b group=24;"
                   "ConvTranspose b 24x3x4x4:~ -> c strides=[2,2];"
                   "AveragePool c -> d kernel_shape=[3,3]; Softmax d -> e; MatMul e d -> f;"
                   "LayerNormalization f 16:~ -> g; ReduceMax g -> y; output y");
    for (enum isa isa = ISA_AVX2; isa < ISA_COUNT; isa++) {
        if (convoy_cpu_isas() & ISA_BIT(isa)) {
            assert_same_source(SOURCE_DIR "/cli/builtin/mnist8.onnx", NULL, isa);
            assert_same_source(SOURCE_DIR "/tests/support/mnist8-int8.onnx", NULL, isa);
            assert_same_source(NULL, &text, isa);
        }
    }
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kernel_agrees_with_its_twin),
        cmocka_unit_test(models_come_out_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
