#include "core/size.h"
#include "tests/dispatch/support.h"

#define ANY_FAMILY "1x8x14x14,k=16,f=5,p=2"
#define NOT_WINOGRAD "1x8x14x14,k=16,f=2,s=2"

static const convoy_dispatcher_options defaults = {0};

static const char *family_for(const char *variable, const char *node, const char *shape) {
    setenv("CONVOY_KERNEL", variable, 1);
    return convoy_family_name(
        choose_with(defaults, shape, (convoy_conv_options){.name = node}).kernel);
}

static void lists_pick_by_node(void **state) {
    (void)state;
    const char *const rows[][3] = {
        {"naive", NULL, "naive"},
        {"im2col", "a", "im2col"},
        {" WinoGrad\t", "a", "winograd"},
        {"direct,direct,", "a", "direct"},
        {"Convolution28=naive,winograd", "Convolution28", "naive"},
        {"Convolution28=naive,winograd", "Convolution110", "winograd"},
        {"winograd , CONVOLUTION28 = Naive_Generic", "Convolution28", "naive"},
        {"a=naive,A=im2col", "A", "im2col"},
        {"/x/y=1:0=im2col,naive", "/x/y=1:0", "im2col"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(family_for(rows[i][0], rows[i][1], ANY_FAMILY), rows[i][2]);
        assert_string_equal(logged, "");
    }
}

static void the_api_goes_before_the_variable(void **state) {
    (void)state;
    setenv("CONVOY_KERNEL", "a=im2col", 1);
    const struct chosen chosen =
        choose_for(ANY_FAMILY, (convoy_conv_options){.name = "a", .kernel = "naive_generic"});
    assert_string_equal(chosen.kernel->name, "naive_generic");
    assert_int_equal(chosen.origin, CHOSEN_BY_FORCE);
}

static void a_refusal_falls_back_and_says_why(void **state) {
    (void)state;
    assert_string_equal(family_for("a=winograd,naive", "a", NOT_WINOGRAD), "naive");
    assert_contains(logged, "warning: a 1x8x14x14");
    assert_contains(logged, "falling back, because the forced winograd refuses it: ");
    assert_string_not_equal(family_for("winograd", "a", NOT_WINOGRAD), "winograd");
    assert_contains(logged, "falling back");
}

static void a_refusal_is_an_error_when_insisted_on(void **state) {
    (void)state;
    convoy_conv *conv;
    assert_fails(try_create(NOT_WINOGRAD, (convoy_conv_options){.kernel = "winograd"}, &conv),
                 CONVOY_UNSUPPORTED, "winograd refuses it: ");
    convoy_dispatcher *strict =
        open_logging((convoy_dispatcher_options){.kernel = "winograd", .strict = true});
    assert_fails(try_create(NOT_WINOGRAD, (convoy_conv_options){.dispatcher = strict}, &conv),
                 CONVOY_UNSUPPORTED, "winograd refuses it: ");
    assert_null(conv);
    convoy_dispatcher_destroy(strict);
}

static void mistakes_are_named(void **state) {
    (void)state;
    const char *const rows[][2] = {
        {"dirct", "unknown kernel \"dirct\"; valid names: naive, im2col, winograd, direct, "},
        {"a=", "unknown kernel \"\""},
        {"=direct", "lacks a node's name"},
        {"direct;naive", "unknown kernel \"direct;naive\""},
        {"direct,naive", "both direct and naive are forced for all layers"},
        {"a=direct,a=naive", "both direct and naive are forced for a"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        convoy_dispatcher *dispatcher;
        assert_fails(try_open((convoy_dispatcher_options){.kernel = rows[i][0]}, &dispatcher),
                     CONVOY_INVALID, rows[i][1]);
    }
}

static void a_kernel_that_cannot_run_here_is_an_error(void **state) {
    (void)state;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        if (kernel->isa != ISA_GENERIC) {
            const convoy_dispatcher_options options = {.kernel = kernel->name, .isa = "generic"};
            convoy_dispatcher *dispatcher;
            assert_fails(try_open(options, &dispatcher), CONVOY_UNSUPPORTED, kernel->name);
            assert_null(strstr(strstr(convoy_last_error(), "valid names"), kernel->name));
        }
    }
}

static void a_family_without_generic_kernels_names_the_least_set_it_needs(void **state) {
    (void)state;
    convoy_dispatcher *dispatcher;
    const convoy_dispatcher_options options = {.kernel = "fft", .isa = "generic"};
    assert_int_not_equal(try_open(options, &dispatcher), CONVOY_OK);
    if (convoy_kernel_named("fft_short_avx2")) {
        assert_contains(convoy_last_error(), "\"fft\" needs avx2");
    }
}

static void an_unknown_node_lists_the_known_ones(void **state) {
    (void)state;
    const char *const names[] = {"first", "second"};
    convoy_dispatcher *dispatcher =
        open_logging((convoy_dispatcher_options){.kernel = "SECOND=naive,direct"});
    assert_ok(convoy_dispatcher_check_names(dispatcher, names, 2));
    convoy_dispatcher_destroy(dispatcher);

    dispatcher = open_logging((convoy_dispatcher_options){.kernel = "first=naive,third=naive"});
    assert_fails(convoy_dispatcher_check_names(dispatcher, names, 2), CONVOY_INVALID,
                 "\"third\"; valid names: first, second");
    convoy_dispatcher_destroy(dispatcher);
}

static void the_rule_gives_one_row_of_a_large_layer_the_widest_vectors(void **state) {
    (void)state;
    static const float weights[784 * 512];
    convoy_conv_shape shape;
    assert_ok(convoy_conv_shape_parse("1x784x1x1,k=512,f=1", &shape));
    const convoy_conv_options options = {.size = sizeof options,
                                         .dispatcher = open_logging(defaults)};
    convoy_conv *conv;
    assert_ok(convoy_conv_create(&shape, weights, NULL, &options, &conv));
    assert_non_null(strstr(convoy_conv_kernel(conv), convoy_dispatcher_isa(options.dispatcher)));
    convoy_conv_destroy(conv);
    convoy_dispatcher_destroy(options.dispatcher);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(lists_pick_by_node),
        CLEAN_TEST(the_api_goes_before_the_variable),
        CLEAN_TEST(a_refusal_falls_back_and_says_why),
        CLEAN_TEST(a_refusal_is_an_error_when_insisted_on),
        CLEAN_TEST(mistakes_are_named),
        CLEAN_TEST(a_kernel_that_cannot_run_here_is_an_error),
        CLEAN_TEST(a_family_without_generic_kernels_names_the_least_set_it_needs),
        CLEAN_TEST(an_unknown_node_lists_the_known_ones),
        CLEAN_TEST(the_rule_gives_one_row_of_a_large_layer_the_widest_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
