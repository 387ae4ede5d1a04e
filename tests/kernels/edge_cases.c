/* Shapes that broke other libraries, on every kernel. The harness adds the guard pages, the NaN in
 * scratch and output, and the comparison of several threads with one. */
#include "core/random.h"
#include "core/size.h"
#include "dispatch/check/deepest.h"
#include "dispatch/check/random_request.h"
#include "dispatch/plan.h"
#include "dispatch/shape_text.h"
#include "kernels/padding.h"
#include "tests/kernels/support.h"

#include <math.h>
#include <stdio.h>

static const convoy_conv_options plain = {0};
static const convoy_conv_options nchw = {.input_layout = CONVOY_NCHW, .output_layout = CONVOY_NCHW};

static struct conv_request request_for(const char *text, convoy_conv_options options,
                                       size_t threads) {
    const convoy_conv_shape shape = shape_of(text);
    struct conv_request request;
    assert_ok(convoy_make_request(&shape, &options, &request));
    request.problem.threads = threads;
    return request;
}

static struct conv_request in_8_bits(const char *text, convoy_conv_options options) {
    const struct conv_description conv = {shape_of(text), options, .type = ELEMENT_INT8};
    struct conv_request request;
    assert_ok(convoy_described_request(&conv, &request));
    return request;
}

static void check(const char *text, convoy_conv_options options, size_t threads) {
    const struct conv_request request = request_for(text, options, threads);
    assert_int_equal(check_all_kernels(&request, 0, NULL), 0);

    struct conv_request bytes = in_8_bits(text, options);
    bytes.problem.threads = threads;
    assert_int_equal(check_all_kernels(&bytes, 0, NULL), 0);
}

static void known_troublemakers(void **state) {
    (void)state;
    const struct {
        const char *shape;
        size_t out_height, out_width;
    } rows[] = {
        {"1x3x22x27,k=4,f=3,d=2,p=2", 22, 27},           /* SAME, from the dilated filter */
        {"1x2x8x8,k=3,f=2,p=0x0x1x1", 8, 8},             /* SAME_UPPER */
        {"1x2x8x8,k=3,f=3,s=2,p=1x1x0x0", 4, 4},         /* SAME_LOWER */
        {"1x2x4x4,k=3,f=1,s=2", 2, 2},                   /* the last pixels are never read */
        {"1x2x32x64,k=3,f=2x4,s=2x1,p=0x1x0x2", 16, 64}, /* uneven padding */
        {"1x2x7x7,k=3,f=3,d=2", 3, 3},
        {"1x4x4x4,k=4,f=1,g=2", 4, 4}, /* C = H = W */
        {"2x4x4x4,k=8,f=1,g=4", 4, 4},
        {"1x256x6x4,k=256,f=3,g=256", 4, 2},
        {"1x256x6x4,k=256,f=3,p=1,g=256", 6, 4},
        {"1x1x1x1,k=1,f=1", 1, 1},
        {"1x3x1x1,k=5,f=5,p=4", 5, 5}, /* nearly all padding */
        {"1x3x2x2,k=5,f=1,p=3", 8, 8}, /* outputs that are the bias alone */
        {"1x2x5x5,k=3,f=3,s=2147483647", 1, 1},
        {"1x2x5x5,k=3,f=1,d=2147483647", 5, 5},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct conv_request request = request_for(rows[i].shape, plain, 1);
        assert_int_equal(request.problem.out_height, rows[i].out_height);
        assert_int_equal(request.problem.out_width, rows[i].out_width);
        check(rows[i].shape, plain, 1);
        if (!quick()) {
            check(rows[i].shape, nchw, 2);
        }
    }
}

/* 13 leaves one pixel over after tiles of 2, 3, 4 and 6, and the long rows are 17 of each tile: one
 * over after each width of vector. */
static void winograd_remainders_of_one(void **state) {
    (void)state;
    const size_t widths[] = {13, 34, 51, 68, 102};
    for (size_t filter = 3; filter <= 5; filter += 2) {
        for (size_t i = 0; i < (quick() ? 1 : COUNT_OF(widths)); i++) {
            char shape[CONVOY_SHAPE_TEXT_BYTES];
            snprintf(shape, sizeof shape, "1x5x%dx%zu,k=9,f=%zu,p=%zu", i == 0 ? 13 : 1, widths[i],
                     filter, filter / 2);
            check(shape, plain, 2);
        }
    }
}

/* Every length of a short last tile, along either axis. */
static void winograd_short_edges(void **state) {
    (void)state;
    for (size_t stride = 1; stride <= 2; stride++) {
        for (size_t rows = 5; rows <= (quick() ? 7 : 12); rows++) {
            char shape[CONVOY_SHAPE_TEXT_BYTES];
            snprintf(shape, sizeof shape, "1x35x%zux%zu,k=17,f=3,s=%zu,p=1", rows * stride,
                     (rows < 8 ? 12 - rows : 20 - rows) * stride, stride);
            check(shape, plain, 2);
        }
    }
}

static void mnist_layers_with_their_fusion(void **state) {
    (void)state;
    convoy_conv_options fused = {.clamp = true, .clamp_max = INFINITY};
    fused.pool_height = fused.pool_width = 2;
    check("1x1x28x28,k=8,f=5,p=2", fused, 1);
    fused.pool_height = fused.pool_width = 3;
    check("1x8x14x14,k=16,f=5,p=2", fused, 1);
}

/* The random shapes are too narrow for the strided tile's longest run of channels, seldom have a
 * square 7x7 depthwise filter, and never have pixels that crowd into a few cache sets. */
static void depthwise_paths_that_random_shapes_miss(void **state) {
    (void)state;
    const convoy_conv_options fused = {.residual = true, .activation = CONVOY_ACTIVATION_SWISH};
    check("1x275x7x5,k=275,f=3,s=2,p=1,g=275", plain, 1);
    check("1x17x23x8,k=17,f=7,s=2,p=3,g=17", plain, 1);
    check("1x17x19x20,k=17,f=3,p=1,g=17", fused, 2); /* several blocks along each axis */
    check("1x17x18x258,k=17,f=3,p=1,g=17", plain, 1);
    check("1x17x11x13,k=17,f=5,d=3x2,p=6x4,g=17", fused, 2); /* phases of unequal length */
    check("1x1024x3x7,k=1024,f=3,p=1,g=1024", plain, 1);
    check("1x512x5x7,k=512,f=5,p=2,g=512", fused, 2);
}

/* Few random depthwise layers have a whole vector of bytes in each pixel. */
static void wide_depthwise_layers_with_every_requantization(void **state) {
    (void)state;
    const char *const shapes[] = {
        "2x32x5x6,k=32,f=3,p=1,g=32",     "1x75x4x7,k=75,f=3,s=1x2,d=1x2,p=2x3x0x1,g=75",
        "1x67x9x8,k=67,f=3,s=2,p=1,g=67", "1x40x6x7,k=40,f=2x4,d=3x1,p=4,g=40",
        "1x33x3x2,k=33,f=7,p=3,g=33",     "1x64x3x3,k=64,f=1,g=64"};
    const struct quantized_form forms[] = {
        {0}, {.wide_weights = true, .has_table = true}, {.rounds_twice = true, .has_shifts = true}};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(forms); i++) {
        const struct quantized_form form = forms[i % COUNT_OF(forms)];
        struct conv_request request = in_8_bits(
            shapes[i / COUNT_OF(forms)], (convoy_conv_options){.residual = form.rounds_twice});
        request.problem.quantized = form;
        request.problem.threads = 2;
        assert_int_equal(check_all_kernels(&request, i, NULL), 0);
    }
}

/* Each width of strip has code of its own. */
static void depthwise_strips_of_every_width(void **state) {
    (void)state;
    for (size_t filter = 3; filter <= 7; filter += 2) {
        for (size_t stride = 1; stride <= 2; stride++) {
            for (size_t width = 1; width <= (stride == 1 ? 15 : 9); width += quick() ? 6 : 1) {
                char shape[CONVOY_SHAPE_TEXT_BYTES];
                snprintf(shape, sizeof shape, "1x17x%zux%zu,k=17,f=%zu,s=%zu,p=%zu,g=17",
                         (1 + width % 4) * stride, width * stride - width % stride, filter, stride,
                         filter / 2);
                check(shape, plain, 1);
            }
        }
    }
}

/* The random groups are no wider than 16 channels. */
static void groups_of_several_vectors(void **state) {
    (void)state;
    check("1x72x5x4,k=72,f=3,p=1,g=3", plain, 2);
    check("2x128x4x5,k=128,f=3,s=2,p=1,g=2", plain, 1);
}

/* Deep sums have the largest error, and large layers take the kernels' cache-blocked paths. */
static void large_layers_on_many_threads(void **state) {
    (void)state;
    if (quick()) {
        skip();
    }
    check("1x512x7x7,k=48,f=3,p=1", plain, 4);
    check("1x1024x5x5,k=272,f=1", plain, 7);
    check("5x3x40x40,k=6,f=3,p=1", nchw, 5);
}

static void scratch_does_not_grow_with_the_batch(void **state) {
    (void)state;
    const char *shapes[] = {"1x8x14x14,k=16,f=5,p=2", "1x64x28x28,k=64,f=3,p=1",
                            "1x96x7x7,k=128,f=1", "1x32x20x20,k=32,f=3,s=2,g=32"};
    const convoy_conv_options fusions[] = {plain, nchw, {.pool_height = 2, .pool_width = 2}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes) * COUNT_OF(fusions); i++) {
        const char *shape = shapes[i / 2 / COUNT_OF(fusions)];
        const convoy_conv_options fusion = fusions[i / 2 % COUNT_OF(fusions)];
        const struct conv_request few =
            i % 2 ? in_8_bits(shape, fusion) : request_for(shape, fusion, 1);
        struct conv_request many = few;
        many.problem.shape.batch *= 10;
        for (size_t k = 0; k < convoy_kernel_count(); k++) {
            const struct conv_kernel *kernel = convoy_kernel_at(k);
            struct conv_plan for_few;
            struct conv_plan for_many;
            if (is_tested(kernel) && !convoy_plan_conv(kernel, &few, kernel->isa, &for_few)) {
                assert_null(convoy_plan_conv(kernel, &many, kernel->isa, &for_many));
                if (for_many.scratch_bytes > for_few.scratch_bytes) {
                    fail_msg("%s grows on %s", kernel->name, shape);
                }
            }
        }
    }
}

/* One running float would pass the error bound on the first. The others cut a sum into parts. */
static void very_long_sums(void **state) {
    (void)state;
    if (!quick()) {
        check("1x60000x3x3,k=16,f=3", plain, 1);
    }
    const convoy_conv_options relu = {.clamp = true, .clamp_max = INFINITY};
    convoy_conv_options residual = relu, pooled = relu;
    residual.residual = true;
    pooled.pool_height = pooled.pool_width = 2;
    check("1x16390x2x2,k=3,f=1", residual, 1);
    check("1x16390x2x2,k=3,f=1", pooled, 1);
}

static void check_deepest(const struct conv_kernel *kernel, enum deep_layer layer, uint64_t seed) {
    convoy_conv_shape shape;
    if (!convoy_find_deepest(kernel, layer, seed, &shape)) {
        return;
    }
    struct conv_request request;
    struct check_case deepest;
    struct check_result result;
    assert_ok(convoy_random_request_of(ELEMENT_INT8, &shape, seed, &request));
    assert_ok(convoy_case_prepare(&request, seed, &deepest));
    assert_ok(convoy_check_kernel(&deepest, kernel, &result));
    convoy_case_release(&deepest);
    if (result.verdict != CHECK_PASSED) {
        fail_msg("%s: %s", kernel->name, result.report);
    }
}

/* The first seed has narrow weights, and the last has wide ones. */
static void the_deepest_layers_of_8_bit_kernels(void **state) {
    (void)state;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        const bool tested = kernel->type == ELEMENT_INT8 && is_tested(kernel);
        for (enum deep_layer layer = 0; tested && layer < DEEP_LAYER_COUNT; layer++) {
            check_deepest(kernel, layer, 0);
            if (!quick()) {
                check_deepest(kernel, layer, DEEP_SEEDS - 1);
            }
        }
    }
}

static void taps_are_counted_without_visiting_each_output(void **state) {
    (void)state;
    uint64_t seed = 0;
    for (size_t round = 0; round < 1000; round++) {
        size_t sizes[6];
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            sizes[i] = random_between(&seed, 1, 7);
        }
        const size_t outputs = sizes[0], stride = sizes[1], taps = sizes[2], dilation = sizes[3];
        const size_t pad = sizes[4] - 1, extent = 3 * sizes[5] - 2;
        size_t inside = 0;
        for (size_t i = 0; i < outputs * taps; i++) {
            inside += i / taps * stride + i % taps * dilation - pad < extent;
        }
        assert_int_equal(taps_inside(outputs, stride, taps, dilation, pad, extent), inside);
    }
    /* Planning this one would take days otherwise. */
    const struct conv_request request = request_for("1x1x1x1000099999,k=1,f=1x100000", plain, 1);
    struct conv_plan plan;
    assert_null(
        convoy_plan_conv(convoy_kernel_named("naive_generic"), &request, ISA_GENERIC, &plan));
    assert_int_equal(plan.operations, nominal_flops(&request.problem));
}

static void names_start_with_the_family_and_end_with_the_set(void **state) {
    (void)state;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        assert_ptr_equal(convoy_kernel_named(kernel->name), kernel);
        assert_ptr_equal(strstr(kernel->name, convoy_family_name(kernel)), kernel->name);
        assert_string_equal(strrchr(kernel->name, '_') + 1, convoy_isa_name(kernel->isa));
        assert_true(kernel->error_bound <= (kernel->family == FAMILY_WINOGRAD ? 1e-4 : 1e-5));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_troublemakers),
        cmocka_unit_test(winograd_remainders_of_one),
        cmocka_unit_test(winograd_short_edges),
        cmocka_unit_test(mnist_layers_with_their_fusion),
        cmocka_unit_test(depthwise_paths_that_random_shapes_miss),
        cmocka_unit_test(wide_depthwise_layers_with_every_requantization),
        cmocka_unit_test(depthwise_strips_of_every_width),
        cmocka_unit_test(groups_of_several_vectors),
        cmocka_unit_test(large_layers_on_many_threads),
        cmocka_unit_test(scratch_does_not_grow_with_the_batch),
        cmocka_unit_test(very_long_sums),
        cmocka_unit_test(the_deepest_layers_of_8_bit_kernels),
        cmocka_unit_test(taps_are_counted_without_visiting_each_output),
        cmocka_unit_test(names_start_with_the_family_and_end_with_the_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
