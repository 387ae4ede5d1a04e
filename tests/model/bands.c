/* Chains of convolutions that run band by band give what whole layers give. */
#include "dispatch/dispatcher.h"
#include "tests/model/trial.h"

#include <stdio.h>

/* The linker sends the library here, so that small images are already too large for the cache. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
struct caches __wrap_convoy_cpu_caches(void) {
    return (struct caches){16 << 10, 128 << 10, 4 << 20};
}

/* Strict, because only exact kernels give the same bits wherever a band starts. */
static convoy_model *load(const struct text_model *text, size_t threads, bool whole_layers) {
    const convoy_dispatcher_options settings = {
        .size = sizeof settings, .threads = threads, .accuracy = CONVOY_ACCURACY_STRICT};
    convoy_model_options options = {.size = sizeof options};
    convoy_model *model;
    assert_ok(convoy_dispatcher_create(&settings, &options.dispatcher));
    options.dispatcher->keeps_originals = whole_layers;
    assert_ok(convoy_model_load_memory(text->file.data, text->file.size, &options, &model));
    convoy_dispatcher_destroy(options.dispatcher);
    return model;
}

static uint64_t total_flops(const convoy_model *model, bool of_wholes) {
    uint64_t flops = 0;
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = convoy_model_layer(model, i);
        flops += !layer->whole || !of_wholes ? layer->flops
                 : layer->part == 0          ? layer->whole->flops
                                             : 0;
    }
    return flops;
}

/* Returns whether there were bands. */
static bool compare_with_whole_layers(struct text_model text, size_t threads) {
    convoy_model *banded = load(&text, threads, false), *whole = load(&text, threads, true);
    struct tensors got = run_model(banded, &text.inputs), expected = run_model(whole, &text.inputs);
    assert_memory_equal(got.at[0].data, expected.at[0].data,
                        element_count(&got.at[0]) * sizeof(float));
    assert_int_equal(total_flops(banded, true), total_flops(whole, false));
    assert_true(total_flops(banded, false) <= total_flops(whole, false)); /* no row is done twice */
    const bool has_bands = convoy_model_layer_count(banded) > convoy_model_layer_count(whole);
    release_outputs(&got);
    release_outputs(&expected);
    convoy_model_destroy(banded);
    convoy_model_destroy(whole);
    release_text_model(&text);
    return has_bands;
}

static void any_filter_stride_padding_and_batch(void **state) {
    (void)state;
    size_t banded = 0;
    for (uint64_t seed = 0; seed < 24; seed++) {
        seed_random(seed);
        const size_t wide = random_size(40, 70), taps = random_size(1, 5),
                     pad = random_size(0, taps);
        const size_t batch = random_size(1, 2), height = random_size(50, 70),
                     stride = random_size(1, 3);
        const size_t dilation = random_size(1, 2), bottom = random_size(0, 3),
                     pool = random_size(1, 2);
        const size_t threads = random_size(1, 2);
        banded += compare_with_whole_layers(
            text_model(
                "input i %zux%zux20x5:~; Transpose i -> x perm=[0,3,1,2];"
                "Conv x %zux5x1x1:~ -> a; Relu a -> b;"
                "Conv b %zux1x%zux3:~ -> c group=%zu strides=[%zu,1] dilations=[%zu,1] "
                "pads=[%zu,1,%zu,1];"
                "Conv c 6x%zux1x1:~ -> d; MaxPool d -> y kernel_shape=[%zu,1] strides=[%zu,1];"
                "output y",
                batch, height, wide, wide, taps, wide, stride, dilation, pad, bottom, wide, pool,
                pool),
            threads);
    }
    assert_in_range(banded, 12, 24);
}

#define START "input i 2x61x20x8:~; Transpose i -> t perm=[0,3,1,2]; Conv t 8x8x1x1:~ -> x;"
#define DEPTHWISE(from, to) "Conv " from " 64x1x3x3:~ -> " to " group=64 pads=[1,1,1,1];"

static void an_output_may_replace_what_the_chain_reads(void **state) {
    (void)state;
    assert_true(
        compare_with_whole_layers(text_model(START "Conv x 64x8x1x1:~ -> a;" DEPTHWISE(
                                      "a", "b") "Conv b 8x64x1x1:~ -> c;"
                                                "Add c x -> d; Conv d 3x8x1x1:~ -> y; output y"),
                                  1));
    /* Here the first layer needs rows again that the last one would have replaced. */
    compare_with_whole_layers(
        text_model(START "Conv x 64x8x3x3:~ -> a pads=[1,1,1,1]; Conv a 8x64x1x1:~ -> c;"
                         "Add c x -> d; Conv d 3x8x1x1:~ -> y; output y"),
        1);
}

static void chains_may_read_a_slice_take_a_gate_and_write_into_a_concat(void **state) {
    (void)state;
    assert_true(compare_with_whole_layers(
        text_model(START
                   "Split x -> u v axis=1 num_outputs=2; GlobalAveragePool v -> g; Mul v g -> w;"
                   "Conv w 64x4x1x1:~ -> a;" DEPTHWISE(
                       "a", "b") "Conv b 4x64x1x1:~ -> c;"
                                 "Conv u 2x4x1x1:~ -> d; Concat d c -> e axis=1; Conv e 3x6x1x1:~ "
                                 "-> y; output y"),
        1));
}

static void a_mean_of_all_pixels_takes_each_band_in_turn(void **state) {
    (void)state;
    static const char *const means[] = {"GlobalAveragePool b -> m",
                                        "ReduceMean b i64/2:-1,-2 -> m"};
    for (size_t i = 0; i < 4; i++) {
        const size_t channels = i < 2 ? 64 : 144;
        struct text_model text = text_model(
            START "Conv x %zux8x1x1:~ -> a; Conv a %zux1x3x3:~ -> s group=%zu pads=[1,1,1,1];"
                  "Swish s -> b; %s; Mul b m -> y; output y; output b; output m",
            channels, channels, channels, means[i % 2]);
        convoy_model *model = load(&text, 1, false);
        size_t turns = 0;
        for (size_t k = 0; k < convoy_model_layer_count(model); k++) {
            const convoy_layer *layer = convoy_model_layer(model, k);
            turns += layer->whole && strcmp(layer->operators, "ReduceMean") == 0;
        }
        assert_true(turns > 2);

        struct tensors got = run_model(model, &text.inputs);
        const size_t planes = element_count(&got.at[2]),
                     pixels = element_count(&got.at[1]) / planes;
        for (size_t plane = 0; plane < planes; plane++) {
            double sum = 0;
            for (size_t k = 0; k < pixels; k++) {
                sum += ((const float *)got.at[1].data)[plane * pixels + k];
            }
            assert_float_equal(((const float *)got.at[2].data)[plane], sum / (double)pixels, 1e-5);
        }
        release_outputs(&got);
        convoy_model_destroy(model);
        compare_with_whole_layers(text, 1 + i % 2);
    }
}

static void any_reduction_of_rows_may_join_a_chain(void **state) {
    (void)state;
    static const char *const endings[] = {
        "ReduceMean b i64/2:2,3 -> y keepdims=0",
        "ReduceMax b i64/1:3 -> y",
        /* The rows' results go straight into a part of the output. */
        "ReduceSum b i64/1:3 -> s; ReduceMin b i64/1:3 -> m; Concat m s -> y axis=0",
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        /* One convolution is no chain, so only the reduction can bring bands about. */
        assert_true(compare_with_whole_layers(
            text_model("input i 2x61x20x144:~; Transpose i -> x perm=[0,3,1,2];"
                       "Conv x 144x1x3x3:~ -> b group=144 pads=[1,1,1,1]; %s; output y",
                       endings[i]),
            1));
    }
}

static struct text_model gated_model(const char *shape) {
    seed_random(1); /* the input comes last, so that every shape gets the same weights */
    return text_model("Transpose i -> x perm=[0,3,1,2]; Conv x 64x8x1x1:~ -> b;"
                      "GlobalAveragePool b -> m; Conv m 64x64x1x1:~ -> g; Mul b g -> w;"
                      "Conv w 8x64x1x1:~ -> y; input i %s:~ NxHxWx8; output y",
                      shape);
}

/* Only a large image has a step for its rows, so the models differ in their nodes. */
static void reshaping_may_split_a_mean_or_join_it_again(void **state) {
    (void)state;
    static const char *const shapes[] = {"1x6x6x8", "2x61x20x8", "1x1x400x8", "1x40x33x8"};
    const convoy_dispatcher_options options = {.kernel = "im2col_generic"};
    convoy_model *model = NULL;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct text_model text = gated_model(shapes[i]);
        convoy_model *next, *fresh;
        assert_ok(model ? convoy_model_reshape(model, text.inputs.at, 1, &next)
                        : load_text_model_with(&text, options, &next));
        convoy_model_destroy(model);
        model = next;
        assert_int_equal(convoy_model_layer(model, 0)->whole != NULL, i % 2);

        assert_ok(load_text_model_with(&text, options, &fresh));
        struct tensors got = run_model(model, &text.inputs),
                       expected = run_model(fresh, &text.inputs);
        assert_memory_equal(got.at[0].data, expected.at[0].data,
                            element_count(&got.at[0]) * sizeof(float));
        release_outputs(&got);
        release_outputs(&expected);
        convoy_model_destroy(fresh);
        release_text_model(&text);
    }
    convoy_model_destroy(model);
}

static void an_image_with_another_reader_stays_whole(void **state) {
    (void)state;
    assert_false(compare_with_whole_layers(
        text_model(START "Conv x 64x8x1x1:~ -> a;" DEPTHWISE("a", "b") "Mul a b -> y; output y"),
        1));
}

/* Winograd's rounding depends on where its tiles start, and so on where the bands do. */
static void threads_do_not_change_an_inexact_chain(void **state) {
    (void)state;
    static const size_t thread_counts[] = {1, 2, 8};
    size_t banded = 0;
    for (size_t height = 30; height < 90; height += 11) {
        struct text_model text =
            text_model("input i 1x%zux30x8:~; Transpose i -> x perm=[0,3,1,2];"
                       "Conv x 32x8x3x3:~ -> a pads=[1,1,1,1]; Conv a 16x32x1x1:~ -> b;"
                       "Transpose b -> y perm=[0,2,3,1]; output y",
                       height);
        struct tensors got[COUNT_OF(thread_counts)];
        for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
            const convoy_dispatcher_options options = {
                .threads = thread_counts[i], .kernel = "a=winograd_6x6_3x3_generic,im2col_generic"};
            convoy_model *model;
            assert_ok(load_text_model_with(&text, options, &model));
            banded += i == 0 && convoy_model_layer(model, 0)->whole;
            got[i] = run_model(model, &text.inputs);
            assert_memory_equal(got[i].at[0].data, got[0].at[0].data,
                                element_count(&got[i].at[0]) * sizeof(float));
            convoy_model_destroy(model);
        }
        for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
            release_outputs(&got[i]);
        }
        release_text_model(&text);
    }
    assert_true(banded > 0);
}

#define ROUNDED(in, out)                                                                           \
    "QuantizeLinear " in " :.02 u8/:99 -> " out "q; DequantizeLinear " out "q :.02 u8/:99 -> " out \
    ";"
#define LAYER(in, dims, attributes, out)                                                           \
    "DequantizeLinear i8/" dims ":~ :.002 -> " out "w; Conv " in " " out "w -> " out               \
    "f " attributes ";" ROUNDED(out "f", out)

/* An image of a quarter the bytes fits the cache, and needs no bands. */
static void eight_bit_chains_count_bytes(void **state) {
    (void)state;
    for (size_t height = 16; height <= 256; height *= 4) {
        // clang-format off
        const struct text_model text = text_model(
            "input i 1x%zux32x16:~; Transpose i -> t perm=[0,3,1,2];" ROUNDED("t", "x")
            LAYER("x", "96x16x1x1", "", "a") LAYER("a", "96x1x3x3", "group=96 pads=[1,1,1,1]", "b")
            LAYER("b", "16x96x1x1", "", "c") "Add c x -> d;" ROUNDED("d", "y") "output y", height);
        // clang-format on
        const bool has_bands = compare_with_whole_layers(text, 1 + (height == 64));
        assert_true(height == 64 || has_bands == (height == 256));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_bit_chains_count_bytes),
        cmocka_unit_test(any_filter_stride_padding_and_batch),
        cmocka_unit_test(an_output_may_replace_what_the_chain_reads),
        cmocka_unit_test(chains_may_read_a_slice_take_a_gate_and_write_into_a_concat),
        cmocka_unit_test(a_mean_of_all_pixels_takes_each_band_in_turn),
        cmocka_unit_test(any_reduction_of_rows_may_join_a_chain),
        cmocka_unit_test(reshaping_may_split_a_mean_or_join_it_again),
        cmocka_unit_test(an_image_with_another_reader_stays_whole),
        cmocka_unit_test(threads_do_not_change_an_inexact_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
