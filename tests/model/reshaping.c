/* A reshaped model equals a fresh load, and shares its weights with the model that it came from. */
#include "tests/model/trial.h"
#include "tests/support/allocator.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#define CONV(in, out) "Conv " in " 8x8x3x3:~ 8:~ -> " out " pads=[1,1,1,1]; "
#define NORM(in, out) "BatchNormalization " in " 8:~ 8:~ 8:~ 8:# -> " out "; "
#define WIDTH(out) "Shape x -> shape start=3; Cast shape -> " out " to=1; "
#define CLASSIFIER                                                                                 \
    CONV("x", "a")                                                                                 \
    "Conv a 256x8x1x1:~ -> b; GlobalAveragePool b -> c; Flatten c -> d;"                           \
    "Gemm d 128x256:~ 128:~ -> e transB=1; Relu e -> f; MatMul f 128x3:~ -> y"

/* Each computes y from x, which is Nx8xHxW. */
static const char *const graphs[] = {
    CONV("x", "a") NORM("a", "b") "PRelu b 8x1x1:~ -> c; Conv c 8x1x3x3:~ -> d group=8 "
                                  "auto_pad=SAME_UPPER; Add d x -> e; Sigmoid e -> f; Mul e f -> y",
    /* The pool fuses on even sizes only, and the residual only on one pixel. */
    CONV("x", "a") "Relu a -> b; MaxPool b -> y kernel_shape=[2,2] strides=[2,2] ceil_mode=1",
    "GlobalMaxPool x -> g;" CONV("x", "a") "Add a g -> y",
    CLASSIFIER,
    "ConvTranspose x 8x4x4x4:~ 4:~ -> a strides=[2,2] pads=[1,1,1,1]; Mul a 4x1x1:~ -> y",
    "Conv x 64x8x1x1:~ -> a; ConvTranspose a 64x16x4x4:~ 16:~ -> b strides=[2,2] pads=[1,1,1,1];"
    "Mul b 16x1x1:~ -> y",
    "Conv x 64x8x1x1:~ -> a; ConvTranspose a 64x32x3x3:~ 32:~ -> y strides=[2,2] dilations=[3,3]",
    "ConvTranspose x 8x2x3x3:~ -> y strides=[2,2] dilations=[3,3]",
    "ConvTranspose x 8x1x4x4:~ -> y strides=[2,2] group=8",
    /* Strides and prologues, which images of one pixel do without. */
    CONV("x", "a") NORM("a", "b") "Relu b -> c; Conv c 8x8x1x1:~ -> d; Concat a d -> e axis=1;"
                                  "GlobalAveragePool e -> g; Mul e g -> f; Conv f 8x16x1x1:~ -> h; "
                                  "Concat a d h -> y axis=1",
    /* A pool that goes first lets the nodes after it fold into the weights. */
    "Conv x 8x8x1x1:~ 8:~ -> a; AveragePool a -> b kernel_shape=[1,1] strides=[2,2];" NORM("b",
                                                                                           "y"),
    "Conv x 8x8x1x1:~ 8:~ -> a; AveragePool a -> b kernel_shape=[2,2] strides=[2,2] "
    "auto_pad=SAME_UPPER;" NORM("b", "y"),
    /* Branches that merge, a channel multiplier, and layers on tokens. */
    CONV("x", "a") "Conv x 8x8x1x1:~ 8:~ -> b; Add b a -> c;" NORM("x", "d") "Sub c d -> e;" NORM(
        "e", "y"),
    "Conv x 16x1x3x3:~ -> a group=8 pads=[1,1,1,1]; GroupNormalization a 16:~ 16:~ -> y "
    "num_groups=2",
    "Conv x 128x8x1x1:~ -> a; Transpose a -> b perm=[0,2,3,1]; LayerNormalization b 128:~ -> c;"
    "MatMul c 128x128:~ -> d; Transpose d -> e perm=[0,3,1,2]; Mul e 128x1x1:~ -> f; Add f a -> y",
    "Transpose x -> a perm=[0,2,3,1]; MatMul a 8x128:~ -> b; MatMul b 128x128:~ -> c;"
    "Add c 128:~ -> d; Add d b -> e; Gather e i64/:-1 -> y axis=2",
    /* Constants that follow from the shape must not end up in shared weights. */
    WIDTH("w") CONV("x", "a") "Div a w -> y",
    WIDTH("w") CONV("x", "a") "PRelu a w -> y",
    WIDTH("w") "Mul 8x8x3x3:~ w -> weights; Conv x weights -> y pads=[1,1,1,1]",
    WIDTH("w") "Conv x 1x8x1x1:~ w -> y",
    "Shape x -> s; Neg s -> n; Abs n -> a; ConstantOfShape a -> c value=1:3; Add x c -> y",
    /* Weights that are also read as they are, or computed while loading; and nodes out of order. */
    "constant w 8x8x1x1:~; Conv x w -> a; Transpose w -> t perm=[1,0,2,3]; Conv a t -> b;"
    "ReduceSum x -> s; Mul w s -> m; ReduceMax m -> r; Add b r -> y",
    "Exp b -> y; Conv a w -> b; Cast f16/8x8x1x1:# -> w to=1; Neg x -> a",
};

static const char *const shapes[] = {"1x8x6x6", "5x8x7x9", "1x8x1x1", "0x8x4x4", "2x8x20x3"};

static struct text_model model_text(const char *graph, const char *shape) {
    seed_random(1); /* the input comes last, so that every shape gets the same weights */
    return text_model("%s; input x %s:~ Nx8xHxW; output y", graph, shape);
}

static convoy_status load_on(const struct text_model *text, const char *kernel,
                             convoy_model **model) {
    return load_text_model_with(text, (convoy_dispatcher_options){.kernel = kernel}, model);
}

/* Where `kernel` is null, the rule may choose differently for each shape, so the results agree only
 * within Winograd's bound. */
static void assert_equals_a_load(const convoy_model *model, const struct text_model *text,
                                 const char *kernel, const char *graph) {
    convoy_model *fresh = NULL;
    assert_ok(load_on(text, kernel, &fresh));
    struct tensors got = run_model(model, &text->inputs);
    struct tensors expected = run_model(fresh, &text->inputs);
    assert_int_equal(got.at[0].rank, expected.at[0].rank);
    assert_memory_equal(got.at[0].dims, expected.at[0].dims, got.at[0].rank * sizeof(size_t));
    double error = 0, largest = 0;
    for (size_t i = 0; i < element_count(&got.at[0]); i++) {
        assert_false(isnan(element_at(&got.at[0], i)));
        error = fmax(error, fabs(element_at(&got.at[0], i) - element_at(&expected.at[0], i)));
        largest = fmax(largest, fabs(element_at(&expected.at[0], i)));
    }
    const size_t bytes = element_count(&got.at[0]) * sizeof(float);
    if (kernel ? bytes && memcmp(got.at[0].data, expected.at[0].data, bytes) != 0
               : error > 1e-4 * largest) {
        fail_msg("%s\ndiffers from a fresh load on %s", graph, kernel ? kernel : "any kernel");
    }
    release_outputs(&got);
    release_outputs(&expected);
    convoy_model_destroy(fresh);
}

/* Each model is made from the one before it, which is destroyed before the new one runs. */
static void go_through_the_shapes(const char *graph, const char *kernel, size_t first) {
    convoy_model *model = NULL;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct text_model text = model_text(graph, shapes[(first + i) % COUNT_OF(shapes)]);
        convoy_model *next = NULL;
        assert_ok(model ? convoy_model_reshape(model, text.inputs.at, 1, &next)
                        : load_on(&text, kernel, &next));
        convoy_model_destroy(model);
        model = next;
        assert_equals_a_load(model, &text, kernel, graph);
        release_text_model(&text);
    }
    convoy_model_destroy(model);
}

static void a_reshaped_model_equals_a_fresh_load(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(graphs); i++) {
        for (size_t first = 0; first < COUNT_OF(shapes); first++) {
            static const char *const kernels[] = {"im2col_generic", NULL, "naive"};
            go_through_the_shapes(graphs[i], kernels[(i + first) % COUNT_OF(kernels)], first);
        }
    }
}

/* The Pad depends on the size, and adds nothing at first. The inner product refuses padding. */
static void a_pointwise_layer_keeps_its_kernel_behind_a_pad(void **state) {
    (void)state;
    static const char graph[] =
        "Shape x -> size start=2; Sub size i64/1:6 -> extra; Concat i64/6:0,0,0,0,0,0 extra -> "
        "pads "
        "axis=0; Conv x 32x8x1x1:~ -> a; Pad a pads -> b; Conv b 32x32x1x1:~ 32:~ -> y";
    struct text_model first = model_text(graph, "1x8x6x6"), larger = model_text(graph, "1x8x7x9");
    convoy_model *model, *reshaped;
    assert_ok(load_on(&first, "winograd", &model));
    assert_ok(convoy_model_reshape(model, larger.inputs.at, 1, &reshaped));
    assert_equals_a_load(reshaped, &larger, NULL, graph);
    convoy_model_destroy(model);
    convoy_model_destroy(reshaped);
    release_text_model(&first);
    release_text_model(&larger);
}

static void a_fixed_input_can_get_other_values(void **state) {
    (void)state;
    struct text_model text =
        text_model("input x 6:#; input s i64/2:2,3; Reshape x s -> y; output y");
    convoy_model *model, *reshaped;
    assert_ok(load_text_model(&text, NULL, &model));
    const convoy_tensor s = {"s", CONVOY_INT64, 1, (size_t[]){2}, (int64_t[]){6, 1}};
    assert_ok(convoy_model_reshape(model, &s, 1, &reshaped));
    assert_int_equal(convoy_model_output(reshaped, 0)->dims[0], 6);
    assert_int_equal(convoy_model_output(model, 0)->dims[0], 2);
    convoy_model_destroy(reshaped);
    assert_fails(convoy_model_reshape(model, NULL, 0, &reshaped), CONVOY_INVALID,
                 "decides a shape");
    convoy_model_destroy(model);
    release_text_model(&text);
}

static void shapes_that_do_not_fit_are_named(void **state) {
    (void)state;
    struct text_model text = model_text(graphs[0], shapes[0]);
    convoy_model *model, *reshaped;
    assert_ok(load_text_model(&text, NULL, &model));
    const convoy_tensor wrong = {.name = "x", .rank = 4, .dims = (size_t[]){1, 9, 6, 6}};
    assert_fails(convoy_model_reshape(model, &wrong, 1, &reshaped), CONVOY_INVALID, "not 1x9x6x6");
    assert_null(reshaped);
    assert_fails(convoy_model_reshape(NULL, &wrong, 1, &reshaped), CONVOY_INVALID, "model is null");
    assert_fails(convoy_model_reshape(model, NULL, 1, &reshaped), CONVOY_INVALID, "inputs is null");
    assert_fails(convoy_model_reshape(model, &wrong, 1, NULL), CONVOY_INVALID, "reshaped is null");
    convoy_model_destroy(model);
    release_text_model(&text);

    text = text_model("input x 2:1,2; Neg x -> y; output y 2:-1,-2");
    assert_ok(load_text_model(&text, NULL, &model));
    assert_fails(convoy_model_reshape(model, &wrong, 1, &reshaped), CONVOY_INVALID,
                 "no open dimensions, and takes the shape 2, not 1x9x6x6");
    assert_ok(convoy_model_reshape(model, text.inputs.at, 1, &reshaped));
    convoy_model_destroy(model);
    assert_equals_a_load(reshaped, &text, "naive", "a model without open dimensions");
    convoy_model_destroy(reshaped);
    release_text_model(&text);
}

/* With one column the slice is empty, so the Mul is the Conv's only reader and folds into it. */
static void weights_that_no_longer_fit_are_refused(void **state) {
    (void)state;
    const char *graph = CONV("x", "a") "Mul a :2 -> b; Slice a i64/1:1 i64/1:9 i64/1:3 -> c;"
                                       "Concat b c -> y axis=3";
    struct text_model text = model_text(graph, "1x8x1x1");
    convoy_model *model, *reshaped;
    assert_ok(load_text_model(&text, NULL, &model));
    const convoy_tensor wider = {.rank = 4, .dims = (size_t[]){1, 8, 1, 2}};
    assert_fails(convoy_model_reshape(model, &wider, 1, &reshaped), CONVOY_UNSUPPORTED,
                 "must be loaded");
    convoy_model_destroy(model);
    release_text_model(&text);
}

static size_t live_bytes, peak_bytes;

static void *allocate_counted(void *context, size_t bytes, size_t alignment) {
    (void)context;
    void *memory = aligned_alloc(alignment, bytes);
    live_bytes += malloc_usable_size(memory);
    peak_bytes = live_bytes > peak_bytes ? live_bytes : peak_bytes;
    return memory;
}

static void release_counted(void *context, void *memory) {
    (void)context;
    live_bytes -= malloc_usable_size(memory);
    free(memory);
}

/* A convolution, a dense layer and a plain constant of 256 KiB each. */
static void all_the_models_hold_one_copy_of_the_weights(void **state) {
    (void)state;
    const size_t weight_bytes = (size_t)3 * 256 * 256 * sizeof(float);
    struct text_model text =
        text_model("input x 1x256x1x1:~ Nx256x1x1; Conv x 256x256x1x1:~ -> a; Flatten a -> b;"
                   "MatMul b 256x256:~ -> c; Add c 256x1x256:~ -> y; output y");
    assert_ok(convoy_set_allocator(
        &(convoy_allocator){sizeof(convoy_allocator), allocate_counted, release_counted, NULL}));
    convoy_model *model, *reshaped;
    assert_ok(load_text_model(&text, NULL, &model));
    const convoy_tensor batch = {.rank = 4, .dims = (size_t[]){7, 256, 1, 1}};
    assert_ok(convoy_model_reshape(model, &batch, 1, &reshaped));
    assert_in_range(live_bytes, weight_bytes, weight_bytes + weight_bytes / 8);
    convoy_model_destroy(model);
    convoy_model_destroy(reshaped);
    assert_int_equal(live_bytes, 0);
    assert_ok(convoy_set_allocator(NULL));
    release_text_model(&text);
}

static size_t peak_while_loading(const char *graph) {
    struct text_model text = text_model("%s", graph);
    convoy_model *model;
    peak_bytes = 0;
    assert_ok(convoy_set_allocator(
        &(convoy_allocator){sizeof(convoy_allocator), allocate_counted, release_counted, NULL}));
    assert_ok(load_text_model(&text, NULL, &model));
    convoy_model_destroy(model);
    assert_ok(convoy_set_allocator(NULL));
    release_text_model(&text);
    return peak_bytes;
}

static void an_open_batch_makes_no_extra_copy_of_a_dense_layer(void **state) {
    (void)state;
    const size_t fixed =
        peak_while_loading("input x 1x512:~; Gemm x 512x512:~ -> y transB=1; output y");
    const size_t open =
        peak_while_loading("input x 1x512:~ Nx512; Gemm x 512x512:~ -> y transB=1; output y");
    assert_true(open < fixed + (size_t)512 * 512 * sizeof(float) / 2);
}

/* Owns the model that it is given. Returns null if all went well. */
static void *reshape_repeatedly(void *given) {
    convoy_model *model = given;
    for (size_t size = 1; model && size <= 40; size++) {
        const convoy_tensor image = {.rank = 4, .dims = (size_t[]){size, 8, size, 2}};
        convoy_model *next = NULL;
        convoy_model_reshape(model, &image, 1, &next);
        convoy_model_destroy(model);
        model = next;
    }
    void *failure = model ? NULL : "failed";
    convoy_model_destroy(model);
    return failure;
}

static void threads_reshape_and_destroy_at_once(void **state) {
    (void)state;
    struct text_model text = model_text(CLASSIFIER, shapes[0]);
    convoy_model *model, *own;
    assert_ok(load_text_model(&text, NULL, &model));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_ok(convoy_model_reshape(model, text.inputs.at, 1, &own));
        assert_int_equal(pthread_create(&threads[i], NULL, reshape_repeatedly, own), 0);
    }
    convoy_model_destroy(model);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure;
        assert_int_equal(pthread_join(threads[i], &failure), 0);
        assert_null(failure);
    }
    release_text_model(&text);
}

static convoy_status load_and_reshape(void *context) {
    const struct text_model *text = context;
    convoy_model *model = NULL, *reshaped = NULL;
    convoy_status status = load_on(text, "a=naive", &model);
    if (status == CONVOY_OK) {
        status = convoy_model_reshape(model, text->inputs.at, 1, &reshaped);
    }
    convoy_model_destroy(model);
    convoy_model_destroy(reshaped);
    return status;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    struct text_model text = model_text(graphs[0], shapes[0]);
    fail_each_allocation(load_and_reshape, &text);
    release_text_model(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reshaped_model_equals_a_fresh_load),
        cmocka_unit_test(a_pointwise_layer_keeps_its_kernel_behind_a_pad),
        cmocka_unit_test(a_fixed_input_can_get_other_values),
        cmocka_unit_test(shapes_that_do_not_fit_are_named),
        cmocka_unit_test(weights_that_no_longer_fit_are_refused),
        cmocka_unit_test(all_the_models_hold_one_copy_of_the_weights),
        cmocka_unit_test(an_open_batch_makes_no_extra_copy_of_a_dense_layer),
        cmocka_unit_test(threads_reshape_and_destroy_at_once),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
