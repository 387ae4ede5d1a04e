/* The public list of kernels. */
#include "convoy/kernel_info.h"
#include "tests/dispatch/support.h"

static void the_ceiling_decides_what_is_available(void **state) {
    (void)state;
    convoy_dispatcher *dispatcher = open_logging((convoy_dispatcher_options){.isa = "generic"});
    convoy_kernel_info info = {.size = sizeof info};
    size_t count = 0;
    for (; convoy_dispatcher_kernel(dispatcher, count, &info); count++) {
        assert_string_equal(info.name, convoy_kernel_at(count)->name);
        assert_ptr_equal(strstr(info.name, info.family), info.name);
        assert_int_equal(info.available, strcmp(info.isa, "generic") == 0);
        assert_int_equal(info.exact, convoy_kernel_at(count)->exact);
        assert_string_equal(info.type, strstr(info.name, "_int8") ? "int8" : "float32");
        assert_int_equal(info.feature != NULL,
                         strstr(info.name, "_vnni_") || strstr(info.name, "_sdot_"));
    }
    assert_int_equal(count, convoy_kernel_count());
    convoy_dispatcher_destroy(dispatcher);
}

static void callers_of_other_releases_get_the_fields_that_they_know(void **state) {
    (void)state;
    convoy_dispatcher *dispatcher = open_logging((convoy_dispatcher_options){0});
    convoy_kernel_info older = {.size = offsetof(convoy_kernel_info, isa), .isa = "untouched"};
    assert_true(convoy_dispatcher_kernel(dispatcher, 0, &older));
    assert_non_null(older.family);
    assert_string_equal(older.isa, "untouched");

    struct {
        convoy_kernel_info known;
        size_t more;
    } newer = {.known.size = sizeof newer, .more = 1};
    assert_true(convoy_dispatcher_kernel(dispatcher, 0, &newer.known));
    assert_int_equal(newer.more, 0);
    convoy_dispatcher_destroy(dispatcher);
}

static void a_missing_feature_is_named(void **state) {
    (void)state;
    const struct conv_kernel kernel = {.isa = ISA_AVX512, .features = FEATURE_AVX512_VNNI};
    const isa_set all = convoy_isas_up_to(ISA_AVX512);
    assert_string_equal(convoy_lacking_name(convoy_isas_up_to(ISA_AVX2), &kernel), "avx512");
    assert_string_equal(convoy_lacking_name(all & ~FEATURE_AVX512_VNNI, &kernel), "avx512_vnni");

    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *real = convoy_kernel_at(i);
        if (convoy_cpu_isas() & ISA_BIT(real->isa) && !can_run(convoy_cpu_isas(), real)) {
            convoy_dispatcher *dispatcher;
            char message[64];
            snprintf(message, sizeof message, "needs %s, which this CPU lacks",
                     convoy_feature_name(real->features));
            assert_fails(try_open((convoy_dispatcher_options){.kernel = real->name}, &dispatcher),
                         CONVOY_UNSUPPORTED, message);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(the_ceiling_decides_what_is_available),
        CLEAN_TEST(callers_of_other_releases_get_the_fields_that_they_know),
        CLEAN_TEST(a_missing_feature_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
