/* Costs are counted in whole vectors, so one set of constants serves every instruction set. They
 * were fitted to times on a Zen 4 core, scaled to agree with the direct kernels' estimates. */
#include "kernels/fft/cost.h"

#include "kernels/define.h"

/* Estimates are within about 40% of the time, so a close race goes to the exact kernel with its
 * smaller weights. Depthwise kernels need more room, since they often beat their own estimates. */
#define CAUTION 1.2
#define BUNDLE_CAUTION 1.6

struct work {
    double operations, cycles;
};

static void add_lines(struct work *work, const struct fft_line *line, double count) {
    /* Of one butterfly with its twiddle factors, by radix. */
    static const uint8_t operations[] = {[2] = 10, [3] = 30, [4] = 34, [6] = 78, [8] = 102};
    for (const struct fft_pass *pass = line->pass; pass < line->pass + line->passes; pass++) {
        work->operations += count * (pass->blocks * pass->leg) * operations[pass->radix];
        work->cycles += count * (5 + (double)line->length * (2.4 + 0.21 * pass->radix));
    }
}

/* The share of this much data that does not stay in the second-level cache. */
static double far_share(const struct fft_plan *plan, size_t bytes) {
    return stays_near(&plan->problem, bytes)
               ? 0
               : 1 - (double)plan->problem.caches.second_level / 2 / (double)bytes;
}

/* Cycles to wait for each vector of weights, if that many bytes must come from main memory. */
static double memory_wait(const struct fft_plan *plan, size_t bytes) {
    return bytes > plan->problem.caches.last_level / 4 ? 3 : 0;
}

/* Inside a network the weights come from main memory. A matrix product hides about half of that
 * wait. A bundle's product is too short to, and its spectra are large even if its filters are not.
 */
static double cold_cycles(const struct fft_plan *plan) {
    const size_t bytes = plan->layout.bytes;
    if (multiplies_bundles(plan)) {
        return stays_near(&plan->problem, 4 * bytes) ? 0 : (double)bytes / 6;
    }
    return cold_weight_cycles(&plan->problem, bytes) / 2;
}

/* Every block reads all of its bundle's weights. */
static double weight_cycles(const struct fft_plan *plan) {
    const size_t bytes = plan->layout.bytes, per_bundle = bytes / plan->layout.bundles;
    const double vectors = (double)bytes / (double)(plan->layout.lanes * sizeof(float));
    const double first = far_share(plan, bytes) + memory_wait(plan, bytes);
    const double again = 5 * far_share(plan, per_bundle) + memory_wait(plan, per_bundle);
    return vectors * (first + (double)(plan->blocks - 1) * again) + cold_cycles(plan);
}

static double far_planes(const struct fft_plan *plan) {
    return far_share(plan, plan->scratch_floats * sizeof(float));
}

/* Takes planes between the image and their spectra. In each, so many rows and columns are moved. */
static void add_planes(struct work *work, const struct fft_plan *plan, double planes, double rows,
                       double columns) {
    const struct fft_layout *layout = &plan->layout;
    add_lines(work, &layout->row, planes * rows);
    add_lines(work, &layout->column, planes * (double)layout->row.length);
    const double moving_a_row =
        plan->tiles_in_lanes ? 13 * columns + 8 * (double)layout->lanes : 6.5 * columns + 25;
    const double waiting = 8 * far_planes(plan) * (double)(layout->height * layout->width);
    work->cycles += planes * (rows * moving_a_row + waiting);
}

static void add_products(struct work *work, const struct fft_plan *plan, double output_planes) {
    const struct fft_layout *layout = &plan->layout;
    const double sums = output_planes * (double)(layout->height * layout->row.length);
    const double products = sums * (double)layout->group_inputs;
    const size_t rows = plan->tiles_in_lanes ? layout->group_outputs : plan->block_tiles;
    const double per_product = rows < PRODUCT_ROWS ? 2.8 : 2.3 + far_planes(plan);
    work->operations += 8 * products + sums;
    work->cycles += multiplies_bundles(plan) ? 3.2 * products : 8 * sums + per_product * products;
}

struct conv_needs convoy_fft_estimate(const struct fft_plan *plan) {
    const struct fft_layout *layout = &plan->layout;
    const struct conv_problem *problem = &plan->problem;
    const bool by_tiles = plan->tiles_in_lanes;
    const double units = (double)(by_tiles ? plan->blocks : plan->tiles * plan->bundles);
    const double output_planes =
        units * (double)(by_tiles ? problem->shape.out_channels : plan->bundle_vectors);
    const size_t input_rows =
        by_tiles ? layout->height : size_min(layout->height, problem->shape.height);

    struct work work = {0};
    add_planes(&work, plan, units * (double)plan->tile_planes, (double)input_rows,
               (double)layout->width);
    add_products(&work, plan, output_planes);
    add_planes(&work, plan, output_planes, (double)problem->out_height / (double)plan->down.tiles,
               (double)problem->out_width / (double)plan->across.tiles);
    const double caution = multiplies_bundles(plan) ? BUNDLE_CAUTION : CAUTION;
    return (struct conv_needs){
        .plan_bytes = sizeof *plan,
        .scratch_bytes = plan->scratch_floats * sizeof(float),
        .tasks = plan->blocks * plan->bundles * plan->bundle_vectors,
        .operations = (uint64_t)fmin(work.operations * (double)layout->lanes, 1e19),
        .cycles = caution * (work.cycles + weight_cycles(plan)),
    };
}
