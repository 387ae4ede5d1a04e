/* Every kind of step is shared between threads when it is large, and gives the same bits. */
#include "core/openmp.h"
#include "model/model.h"
#include "tests/model/trial.h"

static convoy_model *load_for_threads(const struct text_model *text, size_t threads) {
    const convoy_dispatcher_options settings = {
        .size = sizeof settings, .tuning_file = "off", .threads = threads};
    convoy_model_options options = {.size = sizeof options};
    convoy_model *model = NULL;
    assert_ok(convoy_dispatcher_create(&settings, &options.dispatcher));
    assert_ok(convoy_model_load_memory(text->file.data, text->file.size, &options, &model));
    convoy_dispatcher_destroy(options.dispatcher);
    return model;
}

/* The most threads that a step with this kernel has. The name lacks the instruction set. */
static size_t threads_of(const convoy_model *model, const char *kernel) {
    size_t threads = 0;
    for (size_t i = 0; i < model->plan.step_count; i++) {
        const struct step *step = &model->plan.steps[i];
        if (strncmp(step->layer.kernel, kernel, strlen(kernel)) == 0) {
            threads = size_max(threads, step->job.threads);
        }
    }
    return threads;
}

static void large_steps_are_shared(void **state) {
    (void)state;
    if (!convoy_has_threads()) {
        skip();
    }
    static const char *const cases[][2] = {
        {"unary", "Sigmoid x -> y"},
        {"binary", "Mul x 1x16x1x1:~ -> y"},
        {"copy", "Transpose x -> y perm=[0,2,3,1]"},
        {"cast", "Cast x -> y to=6"},
        {"compare", "Less x :0 -> y"},
        {"where", "Less x :0 -> c; Where c x :1 -> y"},
        {"integer_binary", "Cast x -> b to=3; Add b b -> y"},
        {"gather", "Gather x i64/10:0,2,4,6,8,1,3,5,7,9 -> y axis=3"},
        {"reduce", "ReduceMean x i64/1:1 -> y"},
        {"softmax", "Softmax x -> y axis=1"},
        {"resample", "Resize x - 4:1,1,1.5,1 -> y mode=linear"},
        {"separable_max_pool", "MaxPool x -> y kernel_shape=[5,5]"},
        {"separable_average_pool", "AveragePool x -> y kernel_shape=[3,3] pads=[1,1,1,1]"},
        {"max_pool",
         "Transpose x -> t perm=[0,3,1,2]; MaxPool t -> y kernel_shape=[2,2] strides=[2,2]"},
        {"matmul",
         "Transpose x -> t perm=[0,1,3,2]; Slice t i64/1:0 i64/1:9 i64/1:3 -> s; MatMul x s -> y"},
        {"matvec", "MatMul x 160:~ -> y"},
        {"dense",
         "Reshape x i64/2:640,512 -> r; Slice r i64/1:0 i64/1:3 -> s; Gemm s 512x256:~ -> y"},
        {"overlap_add", "Transpose x -> t perm=[0,3,1,2]; ConvTranspose t 160x1x2x2:~ -> u "
                        "dilations=[9,9] strides=[2,2] group=160; Abs u -> y"},
        {"scatter_planes", "ConvTranspose x 16x2x2x2:~ -> y dilations=[9,9] strides=[2,2]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_model text =
            text_model("opset 19; input x 1x16x128x160:~; %s; output y", cases[i][1]);
        convoy_model *alone = load_for_threads(&text, 1), *shared = load_for_threads(&text, 3);
        if (threads_of(alone, cases[i][0]) != 1 || threads_of(shared, cases[i][0]) < 2) {
            fail_msg("%s is not shared by \"%s\"", cases[i][0], cases[i][1]);
        }
        struct tensors expected = run_model(alone, &text.inputs),
                       got = run_model(shared, &text.inputs);
        assert_memory_equal(got.at[0].data, expected.at[0].data, convoy_tensor_bytes(&got.at[0]));
        release_outputs(&expected);
        release_outputs(&got);
        convoy_model_destroy(alone);
        convoy_model_destroy(shared);
        release_text_model(&text);
    }
}

static void small_steps_stay_on_one_thread(void **state) {
    (void)state;
    struct text_model text = text_model(
        "input x 1x8x14x14:~; Tanh x -> a; MaxPool a -> b kernel_shape=[3,3] strides=[3,3];"
        "Flatten b -> c; Gemm c 128x30:~ -> d; Softmax d -> y; output y");
    convoy_model *model = load_for_threads(&text, 8);
    assert_int_equal(threads_of(model, ""), 1);
    convoy_model_destroy(model);
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_steps_are_shared),
        cmocka_unit_test(small_steps_stay_on_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
