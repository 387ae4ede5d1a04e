/* Pointwise layers on one level of Strassen's algorithm, which saves an eighth of the multiplies:
 *
 *     1. copy a band of pixels through the prologue, as seven sums for each pair   (operands.h)
 *     2. multiply the band by each panel of weights                                (product.h)
 *
 * It pays where there are enough channels, in and out, to repay the sums. */
#include "kernels/pointwise/bands.h"
#include "kernels/strassen/operands.h"

#include <string.h>

struct strassen_plan {
    struct conv_problem problem;
    struct strassen_parts packed;
    struct bands bands;
    size_t pair_stride; /* in a band's copy */
};

/* A band starts at an even pixel of one image, so its size never changes which pixels are paired.
 * It is short while the weights stay in the cache, and otherwise long, since it reads them all. */
static size_t choose_band_pixels(const struct strassen_plan *plan) {
    const struct conv_problem *problem = &plan->problem;
    const size_t bytes =
        problem->caches.second_level / (stays_near(problem, plan->packed.bytes) ? 16 : 2);
    const size_t tile = 2 * (size_t)TILE_PAIRS;
    const size_t most = size_max(2 * (bytes / sizeof(float) / plan->pair_stride), 4 * tile);
    return even_band_pixels(problem, &plan->bands, most, tile);
}

static struct strassen_plan make_plan(const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    const size_t image_pixels = problem->out_height * problem->out_width;
    struct strassen_plan plan = {.problem = *problem, .packed = strassen_parts_of(&filter)};
    /* An odd number of vectors spreads a tile's pairs over the cache sets. */
    plan.pair_stride = (PRODUCTS * divide_up(plan.packed.taps, LANES) | 1) * LANES;
    plan.bands = (struct bands){.pixels = problem->shape.batch * image_pixels,
                                .stretch = image_pixels,
                                .panels = plan.packed.panels,
                                .weights = plan.packed.weights,
                                .packed_bytes = plan.packed.bytes};
    plan.bands.band_pixels = choose_band_pixels(&plan);
    return plan;
}

/* An image's odd last pixel is paired with itself. */
static void sum_band(const void *own_plan, const struct operands *operands,
                     const struct band *band) {
    const struct strassen_plan *plan = own_plan;
    const size_t first = band->first, end = band->end;
    const struct conv_problem *problem = &plan->problem;
    struct pixel_pair pair = {
        .load = load_of(problem, operands, first / plan->bands.stretch),
        .input_factors = packed_part(operands, plan->packed.input_factors),
        .channels = problem->shape.channels,
        .taps = plan->packed.taps,
        .to = operands->scratch,
    };
    for (size_t pixel = first; pixel < end; pixel += 2, pair.to += plan->pair_stride) {
        pair.even = input_under(problem, operands, pixel);
        pair.odd = input_under(problem, operands, size_min(pixel + 1, end - 1));
        convoy_sum_pixel_pair(&pair);
    }
}

static void run_panel(const void *own_plan, const struct operands *operands,
                      const struct band *band, size_t index) {
    const struct strassen_plan *plan = own_plan;
    const size_t channel = index * STRASSEN_PANEL;
    struct strassen_product product = {
        .gemm = {.input = operands->scratch,
                 .pixels = divide_up(band->end - band->first, 2),
                 .taps = PRODUCTS * plan->packed.taps, /* as choose_upcoming sees a panel */
                 .weights = band->outlook.weights + index * plan->packed.panel_floats,
                 .bias = packed_part(operands, 0) + channel,
                 .channels = HALF_PANEL,
                 .cold_output = plan->problem.cold_output,
                 .store = store_at(problem_store(&plan->problem, operands), band->first, channel)},
        .pixels = band->end - band->first,
        .input_stride = plan->pair_stride,
        .channel_scales = packed_part(operands, plan->packed.channel_scales) + channel,
    };
    choose_upcoming(&band->outlook, index, &product.gemm);
    product.gemm.taps = plan->packed.taps;
    product.gemm.channels = size_min(STRASSEN_PANEL, plan->problem.shape.out_channels - channel);
    convoy_strassen_product(&product);
}

static NEVER_INLINE void run_tasks(const struct strassen_plan *plan,
                                   const struct operands *operands, size_t first_task,
                                   size_t end_task) {
    run_bands(&plan->problem, &plan->bands, (struct band_steps){plan, sum_band, run_panel},
              operands, first_task, end_task);
}

#define run(variant, ...) run_tasks(__VA_ARGS__)

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return strassen_parts_of(filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    if (bias) {
        memcpy(packed, bias, filter->out_channels * sizeof(float));
    }
    convoy_pack_weight_sums(filter, weights, packed);
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct strassen_plan *)plan = make_plan(problem);
}

/* A last panel with no right half needs only five products. */
static size_t products_per_pair(const struct strassen_plan *plan) {
    const size_t halves = divide_up(plan->problem.shape.out_channels, HALF_PANEL);
    return PRODUCTS * plan->packed.panels - 2 * (halves % 2);
}

/* The weights are 7/4 the plain tile's, and inside a network they arrive cold. Prefetching hides
 * most of that, but less for the largest layers, whose networks overflow the caches. */
static double larger_weights_cycles(const struct strassen_plan *plan) {
    const size_t bytes = plan->packed.bytes;
    return (double)bytes / (bytes > 4 * plan->problem.caches.second_level ? 16 : 64);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const struct strassen_plan plan = make_plan(problem);
    const size_t taps = plan.packed.taps, products = products_per_pair(&plan);
    const size_t pairs = problem->shape.batch * divide_up(plan.bands.stretch, 2);
    const size_t band_pairs = divide_up(plan.bands.band_pixels, 2);
    const struct panel_layout one_product = {
        .width = HALF_PANEL, .group_channels = HALF_PANEL, .per_group = 1, .count = 1};
    const double band_cycles = streaming_cycles(
        problem, convoy_gemm_cycles(&one_product, band_pairs, products * taps), plan.packed.bytes);
    const double sums_cycles = 2.5 * (double)taps + 4.5 * (double)products; /* for each pair */
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = band_pairs * plan.pair_stride * sizeof(float),
        .tasks = band_tasks(&plan.bands),
        .operations = (uint64_t)pairs * (products * HALF_PANEL * 2 * (taps + 1) + 8 * taps),
        .cycles = (double)pairs * (band_cycles / (double)band_pairs + sums_cycles) +
                  larger_weights_cycles(&plan),
    };
}

DEFINE_KERNEL(winograd_strassen_6x16, NULL, .family = FAMILY_WINOGRAD,
              .error_bound = WINOGRAD_ERROR_BOUND, .exact = false, .pairs_pixels = true);
