/* direct_int8_short sums four products in 16 bits, and must find every input that is too large for
 * that. Here the weights are extreme, and the inputs lie on both sides of the limits. */
#include "core/random.h"
#include "core/size.h"
#include "dispatch/check/integer_reference.h"
#include "dispatch/shape_text.h"
#include "tests/kernels/support.h"

/* Eight inputs make two sums. These are the places of the first one's, and the second's follow. */
static const size_t places[] = {0, 1, 4, 5};

/* Four numbers from 0 to `most` that add up to `total`. Half the time, two have all of it. */
static void share_out(uint64_t *state, size_t total, size_t most, size_t shares[4]) {
    const size_t count = total <= 2 * most && random_bits(state) % 2 ? 2 : 4;
    const size_t first = random_between(state, 0, 3);
    for (size_t i = 0; i < 4; i++) {
        const size_t rest = i < count ? (count - 1 - i) * most : 0;
        const size_t share =
            random_between(state, total - size_min(total, rest), size_min(total, most));
        shares[(first + i) % 4] = share;
        total -= share;
    }
}

/* One sum in `rarity` is beyond the limit, mostly by just 1 or 2. The others reach it exactly. */
static void fill_inputs(uint64_t *state, bool centred, size_t rarity, uint8_t *input,
                        size_t count) {
    for (size_t sum = 0; sum < count / 4; sum++) {
        const bool below = centred && random_bits(state) % 2;
        const size_t limit = centred ? 128 : 256, most = centred && below ? 128 : limit - 1;
        size_t total = limit, shares[4];
        if (random_between(state, 1, rarity) == 1) {
            total += random_between(state, 1, random_bits(state) % 2 ? 2 : 4 * most - limit);
        }
        share_out(state, total, most, shares);
        for (size_t i = 0; i < 4; i++) {
            input[sum / 2 * 8 + sum % 2 * 2 + places[i]] =
                (uint8_t)((centred ? 128 : 0) + (below ? -shares[i] : shares[i]));
        }
    }
}

static void check_limits(const struct conv_kernel *kernel, const char *text, uint8_t zero_point,
                         size_t rarity) {
    struct conv_description description;
    struct conv_request request;
    struct check_case check;
    assert_ok(convoy_read_conv_text(text, &description));
    assert_ok(convoy_described_request(&description, &request));
    assert_ok(convoy_case_prepare(&request, 0, &check));
    const struct conv_problem *problem = &check.request.problem;
    struct conv_operands *operands = &check.random.operands;
    uint64_t state = zero_point + rarity;

    ((struct conv_quantization *)operands->quantization)->numbers.input_zero_point = zero_point;
    fill_inputs(&state, is_centred(zero_point), rarity, operands->input,
                batch_input_floats(problem));
    int16_t *weights = operands->weights;
    for (size_t i = 0; i < weight_floats(&problem->shape); i++) {
        const size_t pattern = i / conv_depth(&problem->shape) % 3;
        weights[i] = (pattern == 2 ? random_bits(&state) % 2 : pattern) ? INT8_MAX : INT8_MIN;
    }
    assert_ok(convoy_reference_sums(problem, operands, check.random.sums));
    convoy_reference_bytes(&check.request, operands, check.random.sums, check.random.expected);

    struct check_result result;
    assert_ok(convoy_check_kernel(&check, kernel, &result));
    if (result.verdict != CHECK_PASSED) {
        fail_msg("zero point %d, one sum in %zu: %s", zero_point, rarity, result.report);
    }
    convoy_case_release(&check);
}

/* The list of excess inputs is short, or overflows, or is not even started. */
static void sums_are_exact_at_the_limits(void **state) {
    (void)state;
    static const char *const layers[] = {
        "1x8x5x7,k=9,f=1,int8",        "2x72x6x9,k=24,f=1,s=2,int8",
        "1x16x9x40,k=20,f=3,p=1,int8", "1x24x11x10,k=16,f=3x2,s=2x3,p=2x0x1x3,d=2,int8",
        "1x8x7x9,k=5,f=1x3,s=2,int8",  "1x8x4x5,k=8,f=1,p=1,int8",
    };
    static const uint8_t zero_points[] = {0, 63, 64, 128, 255};
    static const size_t rarities[] = {1, 4, 7, 40};
    const struct conv_kernel *kernel = convoy_kernel_named("direct_int8_short_4x16_avx2");
    if (!kernel || !is_tested(kernel)) {
        skip();
    }
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        for (size_t i = 0; i < COUNT_OF(zero_points) * COUNT_OF(rarities); i += quick() ? 7 : 1) {
            check_limits(kernel, layers[layer], zero_points[i / COUNT_OF(rarities)],
                         rarities[i % COUNT_OF(rarities)]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_are_exact_at_the_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
