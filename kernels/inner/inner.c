/* Pointwise layers on Winograd's inner product, which uses the adders beside the multipliers:
 *
 *     1. copy a band of pixels through the prologue, and scale them           (scaling.h)
 *     2. multiply the band by each panel of weights                           (product.h)
 *
 * It needs 32 registers, and pays where there are enough output channels to repay the copy. */
#include "kernels/gemm/upcoming.h"
#include "kernels/inner/scaling.h"

#include <math.h>

struct inner_plan {
    struct conv_problem problem;
    struct panel_layout panels;
    struct inner_parts packed;
    size_t taps;
    size_t pixels; /* of all the output images */
    size_t band_pixels, bands;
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
    const bool near = stays_near(problem, plan->packed.bytes);
    const size_t bytes = near ? problem->caches.first_level : problem->caches.second_level * 3 / 8;
    const size_t most = size_max(bytes / sizeof(float) / plan->copy_stride, (near ? 4 : 8) * tile);
    const size_t pixels = problem->out_height * problem->out_width;
    size_t bands = divide_up(pixels, most);
    if (near || bands > 1 || plan->panels.count < problem->threads) {
        bands = round_up(bands, problem->threads);
    }
    return size_min(round_up(divide_up(pixels, bands), tile), pixels);
}

static struct inner_plan make_plan(const struct conv_kernel *self,
                                   const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    struct inner_plan plan = {
        .problem = *problem,
        .panels = panels_of(self, &filter),
        .taps = inner_taps(&filter),
        .pixels = problem->shape.batch * problem->out_height * problem->out_width,
        .copy_stride =
            (divide_up(filter.channels, LANES) | 1) * LANES, /* spread over the cache sets */
    };
    plan.packed = inner_parts_of(&plan.panels, &filter);
    plan.band_pixels = choose_band_pixels(&plan);
    plan.bands = divide_up(plan.pixels, plan.band_pixels);
    plan.terms_offset = plan.band_pixels * plan.copy_stride * sizeof(float);
    return plan;
}

/* The input pixel under an output pixel, both counted through the whole batch. */
static size_t input_pixel(const struct conv_problem *problem, size_t pixel) {
    const convoy_conv_shape *shape = &problem->shape;
    const size_t row = pixel / problem->out_width, image = row / problem->out_height;
    return (image * shape->height + row % problem->out_height * shape->stride_y) * shape->width +
           pixel % problem->out_width * shape->stride_x;
}

/* Goes by runs of evenly spaced pixels that share a prologue: rows, or at stride 1 whole images. */
static void scale_band(const struct inner_plan *plan, const struct operands *operands, size_t first,
                       size_t end) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t image_pixels = problem->out_height * problem->out_width;
    const size_t run = shape->stride_y * shape->stride_x == 1 ? image_pixels : problem->out_width;
    for (size_t pixel = first; pixel < end;) {
        const struct pixels_to_scale pixels = {
            .load = load_of(problem, operands, pixel / image_pixels),
            .input_factors = packed_part(operands, plan->packed.input_factors),
            .channels = shape->channels,
            .from = input_image(problem, operands, 0) +
                    input_pixel(problem, pixel) * problem->input_stride,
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

static void run_panel(const struct inner_plan *plan, const struct operands *operands,
                      const struct outlook *outlook, size_t first, size_t end, size_t index) {
    const struct panel panel = panel_at(&plan->panels, index);
    struct inner_product product = {
        .gemm = {.input = operands->scratch,
                 .pixels = end - first,
                 .taps = plan->taps,
                 .weights = outlook->weights + panel.first_slot * plan->taps,
                 .bias = packed_part(operands, 0) + panel.first_slot,
                 .channels = panel.channels,
                 .cold_output = plan->problem.cold_output,
                 .store =
                     store_at(problem_store(&plan->problem, operands), first, panel.first_channel)},
        .input_stride = plan->copy_stride,
        .pixel_terms = part_at(operands->scratch, plan->terms_offset),
        .channel_corrections =
            packed_part(operands, plan->packed.channel_corrections) + panel.first_slot,
        .channel_scales = packed_part(operands, plan->packed.channel_scales) + panel.first_slot,
    };
    choose_upcoming(outlook, index, &product.gemm);
    convoy_inner_product(&product);
}

/* A task is one panel of one band. */
static __attribute__((noinline)) void run_tasks(const struct inner_plan *plan,
                                                const struct operands *operands, size_t first_task,
                                                size_t end_task) {
    const struct conv_problem *problem = &plan->problem;
    const size_t panels = plan->panels.count;
    for (size_t band = first_task / panels, task = first_task; task < end_task; band++) {
        const size_t first = band * plan->band_pixels;
        const size_t end = size_min(first + plan->band_pixels, plan->pixels);
        struct outlook outlook = {
            .problem = problem,
            .weights = packed_part(operands, plan->packed.weights),
            .weight_bytes = plan->packed.bytes - plan->packed.weights,
            .panels = panels,
            .first_band = task == first_task,
            .last_band = (band + 1) * panels >= end_task,
            .next_weights = operands->inputs[CONV_NEXT_WEIGHTS],
        };
        if (!outlook.last_band) {
            const size_t next = input_pixel(problem, end);
            const size_t last =
                input_pixel(problem, size_min(end + plan->band_pixels, plan->pixels) - 1);
            outlook.next_input = input_image(problem, operands, 0) + next * problem->input_stride;
            outlook.next_input_bytes = input_bytes_to_fetch(problem, last + 1 - next);
        }
        scale_band(plan, operands, first, end);
        for (; task < size_min(end_task, (band + 1) * panels); task++) {
            run_panel(plan, operands, &outlook, first, end, task - band * panels);
        }
    }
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

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *plan) {
    (void)packed;
    *(struct inner_plan *)plan = make_plan(self, problem);
}

/* Where the adders share their ports with the multipliers, the additions are extra work. */
static double panel_cycles(const struct inner_plan *plan, size_t channels) {
    const double per_tap = plan->problem.core.separate_adders ? 0.42 : 0.63;
    const size_t vectors = divide_up(channels, LANES);
    const double tiles = (double)divide_up(plan->band_pixels, INNER_TILE_PIXELS(vectors));
    const double sums = (double)(plan->band_pixels * vectors);
    const double loads = (double)plan->band_pixels + tiles * (double)(vectors + 2);
    return (fmax(sums * per_tap, loads / 2) + loads / 32) * (double)plan->taps + 2.5 * sums +
           15 * tiles + 40;
}

static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    const struct inner_plan plan = make_plan(self, problem);
    const double products =
        (double)(plan.panels.count - 1) * panel_cycles(&plan, plan.panels.width) +
        panel_cycles(&plan, panel_at(&plan.panels, plan.panels.count - 1).channels);
    const double scaling = 3.0 * (double)divide_up(plan.taps, LANES) + 12;
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes = plan.terms_offset + plan.band_pixels * sizeof(struct pixel_terms),
        .tasks = plan.bands * plan.panels.count,
        .operations = (uint64_t)plan.pixels *
                      (plan.panels.slots * (2 * plan.taps + 4) + 4 * round_up(plan.taps, LANES)),
        .cycles = (double)plan.pixels * (streaming_cycles(problem, products, plan.packed.bytes) /
                                             (double)plan.band_pixels +
                                         scaling),
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    enum {
        FEWEST_CHANNELS = 32
    };
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (shape->filter_height * shape->filter_width * shape->groups > 1 || has_padding(shape)) {
        return "the filter must be 1x1, in one group and without padding";
    }
    if (shape->channels < FEWEST_CHANNELS || shape->out_channels < FEWEST_CHANNELS) {
        return "it needs at least 32 input and 32 output channels";
    }
    return shape->channels > LONGEST_SUM / 2
               ? "rounding over so many input channels would pass the error bound"
               : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE | EXTRA_PROLOGUE;
}

/* Named by pixels x output channels. */
#define INNER_KERNEL(pixels, channels)                                                             \
    _Static_assert((pixels) == INNER_TILE_PIXELS((channels) / LANES),                              \
                   "product.c has no tile of " #pixels " pixels and " #channels " channels");      \
    DEFINE_KERNEL(winograd_inner_##pixels##x##channels, &(const size_t){(channels) / LANES},       \
                  .family = FAMILY_WINOGRAD, .error_bound = DIRECT_ERROR_BOUND, .exact = false)

INNER_KERNEL(5, 64);
INNER_KERNEL(7, 48);
