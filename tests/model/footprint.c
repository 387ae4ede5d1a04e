/* Preferring size: the same results from fewer bytes of weights and of scratch. */
#include "dispatch/dispatcher.h"
#include "model/model.h"
#include "tests/model/trial.h"

#include <math.h>
#include <stdio.h>

static convoy_model *load(const struct text_model *text, const char *isa, bool prefers_size) {
    const convoy_dispatcher_options settings = {
        .size = sizeof settings, .isa = isa, .tuning_file = "off"};
    convoy_model_options options = {.size = sizeof options};
    convoy_model *model;
    assert_ok(create_dispatcher(&settings, &options.dispatcher));
    options.dispatcher->prefers_size = prefers_size;
    options.dispatcher->code_bytes = 16 << 10;
    assert_ok(convoy_model_load_memory(text->file.data, text->file.size, &options, &model));
    convoy_dispatcher_destroy(options.dispatcher);
    return model;
}

static size_t weight_bytes(const convoy_model *model) {
    size_t bytes = 0;
    for (size_t i = 0; i < model->plan.constant_count; i++) {
        bytes += model->plan.constants[i].bytes;
    }
    return bytes;
}

static void assert_same_results(const convoy_model *a, const convoy_model *b,
                                const struct tensors *inputs) {
    struct tensors got = run_model(a, inputs), expected = run_model(b, inputs);
    double largest = 0, error = 0;
    for (size_t i = 0; i < element_count(got.at); i++) {
        assert_true(isfinite(element_at(got.at, i)));
        largest = fmax(largest, fabs(element_at(expected.at, i)));
        error = fmax(error, fabs(element_at(got.at, i) - element_at(expected.at, i)));
    }
    assert_true(error < WINOGRAD_ERROR_BOUND * largest);
    release_outputs(&got);
    release_outputs(&expected);
}

static void on_each_target(const char *description,
                           void (*compare)(const convoy_model *small, const convoy_model *fast)) {
    const char *const isas[] = {"scalar", "generic", NULL};
    struct text_model text = text_model("%s", description);
    for (size_t i = 0; i < COUNT_OF(isas); i++) {
        convoy_model *small = load(&text, isas[i], true), *fast = load(&text, isas[i], false);
        for (size_t k = 0; k < convoy_model_layer_count(small); k++) {
            const convoy_layer *layer = convoy_model_layer(small, k);
            assert_true(!layer->conv || strncmp(layer->kernel, "direct", strlen("direct")) == 0);
        }
        assert_same_results(small, fast, &text.inputs);
        compare(small, fast);
        convoy_model_destroy(small);
        convoy_model_destroy(fast);
    }
    release_text_model(&text);
}

static void has_plain_weights(const convoy_model *small, const convoy_model *fast) {
    const size_t plain = sizeof(float) * 32 * 32 * 3 * 3;
    assert_in_range(weight_bytes(small), plain, plain + 256);
    assert_true(weight_bytes(fast) > weight_bytes(small));
}

static void weights_are_not_transformed(void **state) {
    (void)state;
    on_each_target("input x 1x32x24x24:~; Conv x 32x32x3x3:~ -> y pads=[1,1,1,1]; output y",
                   has_plain_weights);
}

static void never_holds_the_wide_image(const convoy_model *small, const convoy_model *fast) {
    assert_in_range(convoy_model_scratch_bytes(small), 1, sizeof(float) * 48 * 32 * 16 - 1);
    assert_true(convoy_model_scratch_bytes(small) <= convoy_model_scratch_bytes(fast));
}

static void a_chain_runs_in_bands(void **state) {
    (void)state;
    on_each_target("input i 1x32x16x8:~; Transpose i -> x perm=[0,3,1,2]; Conv x 48x8x1x1:~ -> a;"
                   "Conv a 48x1x3x3:~ -> b group=48 pads=[1,1,1,1]; Conv b 8x48x1x1:~ -> c;"
                   "Transpose c -> y perm=[0,2,3,1]; output y",
                   never_holds_the_wide_image);
}

/* Appends a layer from `vINDEX` to the next value. It keeps its image's size unless it strides. */
static void append_layer(char *text, size_t room, size_t index, size_t channels, bool may_stride) {
    const size_t taps = random_size(1, 3), dilation = random_size(1, 2);
    const size_t padding = (taps - 1) * dilation, top = random_size(0, padding);
    const size_t groups = random_size(0, 1) ? channels : 1, used = strlen(text);
    snprintf(text + used, room - used,
             "Conv v%zu %zux%zux%zux3:~ -> v%zu group=%zu strides=[%zu,1] dilations=[%zu,1] "
             "pads=[%zu,1,%zu,1];",
             index, channels, channels / groups, taps, index + 1, groups,
             may_stride ? random_size(1, 2) : 1, dilation, top, padding - top);
}

/* Half of them end by adding their input, which they then write over. */
static void chains_of_high_filters_match_whole_layers(void **state) {
    (void)state;
    size_t banded = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        seed_random(seed);
        const size_t batch = random_size(1, 2), height = random_size(40, 60),
                     length = random_size(2, 5);
        const bool residual = seed % 2;
        char layers[1024] = "";
        for (size_t i = 0; i < length; i++) {
            append_layer(layers, sizeof layers, i, 8, !residual);
        }
        struct text_model text = text_model("input x %zux8x%zux17:~; Conv x 8x8x1x1:~ -> v0; %s "
                                            "Add v%zu %s -> s; Conv s 2x8x1x1:~ -> y; output y",
                                            batch, height, layers, length, residual ? "v0" : "1:~");
        convoy_model *small = load(&text, "scalar", true), *fast = load(&text, "scalar", false);
        assert_same_results(small, fast, &text.inputs);
        banded += convoy_model_layer_count(small) > convoy_model_layer_count(fast);
        convoy_model_destroy(small);
        convoy_model_destroy(fast);
        release_text_model(&text);
    }
    assert_in_range(banded, 20, 30);
}

/* In the order of the steps, the third image would not fit the gap that the first leaves. */
static void holds_only_two_images(const convoy_model *small, const convoy_model *fast) {
    assert_int_equal(small->plan.arena_bytes, sizeof(float) * (64 + 48));
    assert_int_equal(fast->plan.arena_bytes,
                     sizeof(float) * (fast->isa == ISA_SCALAR ? 64 + 48 : 32 + 48 + 64));
}

static void the_arena_has_no_needless_gap(void **state) {
    (void)state;
    on_each_target("input x 1x16:~; MatMul x 16x32:~ -> a; MatMul a 32x48:~ -> b; MatMul b 48x64:~ "
                   "-> c; MatMul c 64x4:~ -> y; output y",
                   holds_only_two_images);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_not_transformed),
        cmocka_unit_test(a_chain_runs_in_bands),
        cmocka_unit_test(chains_of_high_filters_match_whole_layers),
        cmocka_unit_test(the_arena_has_no_needless_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
