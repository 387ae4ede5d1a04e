/* Pointwise layers on Winograd's inner product, which uses the adders beside the multipliers:
 *
 *     1. copy a band of pixels through the prologue, and scale them           (scaling.h)
 *     2. multiply the band by each panel of weights                           (product.h)
 *
 * It needs 32 registers, and pays where there are enough output channels to repay the copy. */
#include "kernels/inner/scaling.h"
#include "kernels/pointwise/bands.h"

#include <math.h>

struct inner_plan {
    struct conv_problem problem;
    struct panel_layout panels;
    struct inner_parts packed;
    size_t taps;
    struct bands bands;
    size_t copy_stride, terms_offset; /* the scratch holds a band's copy, then its pixels' terms */
};

static struct panel_layout panels_of(const struct conv_kernel *self,
                                     const struct conv_filter *filter) {
    return lay_out_panels(filter, *(const size_t *)self->variant, false);
}

/* While the weights stay in the cache, a band is short, so that its copy is still in the first
 * level when it is read. Otherwise it is as long as can be, since each band reads all the weights.
 * It is sized for one image, so that the scratch does not grow with the batch. */
static size_t choose_band_pixels(const struct inner_plan *plan) {
    const struct conv_problem *problem = &plan->problem;
    const size_t tile = INNER_TILE_PIXELS(plan->panels.width / LANES);
    const bool weights_near = stays_near(problem, plan->packed.bytes);
    const size_t bytes =
        weights_near ? problem->caches.first_level : problem->caches.second_level * 3 / 8;
    const size_t most =
        size_max(bytes / sizeof(float) / plan->copy_stride, (weights_near ? 4 : 8) * tile);
    return even_band_pixels(problem, &plan->bands, most, tile);
}

static struct inner_plan make_plan(const struct conv_kernel *self,
                                   const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    struct inner_plan plan = {
        .problem = *problem,
        .panels = panels_of(self, &filter),
        .taps = inner_taps(&filter),
        .copy_stride =
            (divide_up(filter.channels, LANES) | 1) * LANES, /* spread over the cache sets */
    };
    plan.packed = inner_parts_of(&plan.panels, &filter);
    const size_t pixels = problem->shape.batch * problem->out_height * problem->out_width;
    plan.bands = (struct bands){.pixels = pixels,
                                .stretch = pixels,
                                .panels = plan.panels.count,
                                .weights = plan.packed.weights,
                                .packed_bytes = plan.packed.bytes};
    plan.bands.band_pixels = choose_band_pixels(&plan);
    plan.terms_offset = plan.bands.band_pixels * plan.copy_stride * sizeof(float);
    return plan;
}

/* Goes by runs of evenly spaced pixels that share a prologue: rows, or at stride 1 whole images. */
static void scale_band(const void *own_plan, const struct operands *operands,
                       const struct band *band) {
    const struct inner_plan *plan = own_plan;
    const size_t first = band->first, end = band->end;
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t image_pixels = problem->out_height * problem->out_width;
    const size_t run = shape->stride_y * shape->stride_x == 1 ? image_pixels : problem->out_width;
    for (size_t pixel = first; pixel < end;) {
        const struct pixels_to_scale pixels = {
            .load = load_of(problem, operands, pixel / image_pixels),
            .input_factors = packed_part(operands, plan->packed.input_factors),
            .channels = shape->channels,
            .from = input_under(problem, operands, pixel),
            .from_stride = shape->stride_x * problem->input_stride,
            .count = size_min(run - pixel % run, end - pixel),
            .to = (float *)operands->scratch + (pixel - first) * plan->copy_stride,
            .to_stride = plan->copy_stride,
            .terms = (struct pixel_terms *)writable_part_at(operands->scratch, plan->terms_offset) +
                     (pixel - first),
        };
        convoy_scale_pixels(&pixels);
        pixel += pixels.count;
    }
}

static void run_panel(const void *own_plan, const struct operands *operands,
                      const struct band *band, size_t index) {
    const struct inner_plan *plan = own_plan;
    const struct panel panel = panel_at(&plan->panels, index);
    struct inner_product product = {
        .gemm = {.input = operands->scratch,
                 .pixels = band->end - band->first,
                 .taps = plan->taps,
                 .weights = band->outlook.weights + panel.first_slot * plan->taps,
                 .bias = packed_part(operands, 0) + panel.first_slot,
                 .channels = panel.channels,
                 .cold_output = plan->problem.cold_output,
                 .store = store_at(problem_store(&plan->problem, operands), band->first,
                                   panel.first_channel)},
        .input_stride = plan->copy_stride,
        .pixel_terms = part_at(operands->scratch, plan->terms_offset),
        .channel_corrections =
            packed_part(operands, plan->packed.channel_corrections) + panel.first_slot,
        .channel_scales = packed_part(operands, plan->packed.channel_scales) + panel.first_slot,
    };
    choose_upcoming(&band->outlook, index, &product.gemm);
    convoy_inner_product(&product);
}

static NEVER_INLINE void run_tasks(const struct inner_plan *plan, const struct operands *operands,
                                   size_t first_task, size_t end_task) {
    run_bands(&plan->problem, &plan->bands, (struct band_steps){plan, scale_band, run_panel},
              operands, first_task, end_task);
}

/* The plan says all that tells the variants apart. */
#define run(variant, ...) run_tasks(__VA_ARGS__)

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    const struct panel_layout panels = panels_of(self, filter);
    return inner_parts_of(&panels, filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    const struct panel_layout panels = panels_of(self, filter);
    convoy_pack_bias(&panels, bias, packed);
    convoy_pack_scaled(&panels, filter, weights, packed);
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)packed;
    *(struct inner_plan *)plan = make_plan(self, problem);
}

/* Where the adders share their ports with the multipliers, the additions are extra work. */
static double panel_cycles(const struct inner_plan *plan, size_t channels) {
    const double per_tap = plan->problem.core.separate_adders ? 0.42 : 0.63;
    const size_t vectors = divide_up(channels, LANES);
    const double tiles = (double)divide_up(plan->bands.band_pixels, INNER_TILE_PIXELS(vectors));
    const double sums = (double)(plan->bands.band_pixels * vectors);
    const double loads = (double)plan->bands.band_pixels + tiles * (double)(vectors + 2);
    return (fmax(sums * per_tap, loads / 2) + loads / 32) * (double)plan->taps + 2.5 * sums +
           15 * tiles + 40;
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    const struct inner_plan plan = make_plan(self, problem);
    const double products =
        (double)(plan.panels.count - 1) * panel_cycles(&plan, plan.panels.width) +
        panel_cycles(&plan, panel_at(&plan.panels, plan.panels.count - 1).channels);
    const double scaling = 3.0 * (double)divide_up(plan.taps, LANES) + 12;
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = plan.terms_offset + plan.bands.band_pixels * sizeof(struct pixel_terms),
        .tasks = band_tasks(&plan.bands),
        .operations = (uint64_t)plan.bands.pixels *
                      (plan.panels.slots * (2 * plan.taps + 4) + 4 * round_up(plan.taps, LANES)),
        .cycles =
            (double)plan.bands.pixels * (streaming_cycles(problem, products, plan.packed.bytes) /
                                             (double)plan.bands.band_pixels +
                                         scaling),
    };
}

/* Named by pixels x output channels. */
#define INNER_KERNEL(pixels, channels)                                                             \
    _Static_assert((pixels) == INNER_TILE_PIXELS((channels) / LANES),                              \
                   "product.c has no tile of " #pixels " pixels and " #channels " channels");      \
    DEFINE_KERNEL(winograd_inner_##pixels##x##channels, &(const size_t){(channels) / LANES},       \
                  .family = FAMILY_WINOGRAD, .error_bound = DIRECT_ERROR_BOUND, .exact = false)

INNER_KERNEL(5, 64);
INNER_KERNEL(7, 48);
