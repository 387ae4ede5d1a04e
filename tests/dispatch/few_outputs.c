/* Where the rule picks dot products for a layer with one to four output channels. */
#include "tests/dispatch/support.h"

#define DOT_PRODUCTS "direct_dot_avx2" /* more machines can run it than AVX-512's */

static bool takes_dot_products(const char *shape) {
    const struct chosen chosen =
        choose_with((convoy_dispatcher_options){.isa = "avx2"}, shape, (convoy_conv_options){0});
    return strcmp(chosen.kernel->name, DOT_PRODUCTS) == 0;
}

static void the_rule_picks_them_only_where_the_taps_repay_the_rest(void **state) {
    (void)state;
    const struct conv_kernel *kernel = convoy_kernel_named(DOT_PRODUCTS);
    if (!kernel || !can_run(convoy_cpu_isas(), kernel)) {
        skip();
    }
    assert_true(takes_dot_products("1x64x64x64,k=1,f=1"));
    assert_true(takes_dot_products("1x64x64x64,k=2,f=3,p=1"));
    assert_true(takes_dot_products("1x16x1x16000,k=1,f=1x3"));
    assert_true(takes_dot_products("1x128x28x28,k=8,f=3,p=1,g=8"));
    /* Two vectors of taps, and then four outputs that are stored apart from the next pixel's. */
    assert_false(takes_dot_products("1x64x28x28,k=16,f=1,g=4"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CLEAN_TEST(the_rule_picks_them_only_where_the_taps_repay_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
