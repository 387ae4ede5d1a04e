/* Costs are counted in whole vectors, so one set of constants serves every instruction set. */
#include "kernels/fft/cost.h"

#include "kernels/define.h"

/* Estimates are within about 40% of the time. An exact kernel with small weights keeps a close
 * race.
 */
#define CAUTION 1.2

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

/* Every block reads all of its bundle's weights. */
static double weight_cycles(const struct fft_plan *plan) {
    const size_t bytes = plan->layout.bytes, per_bundle = bytes / plan->layout.bundles;
    const double vectors = (double)bytes / (double)(plan->layout.lanes * sizeof(float));
    const double again = 5 * far_share(plan, per_bundle) +
                         (per_bundle > plan->problem.caches.last_level / 4 ? 3 : 0);
    const double first =
        far_share(plan, bytes) + (bytes > plan->problem.caches.last_level / 4 ? 3 : 0);
    return vectors * (first + (double)(plan->blocks - 1) * again) +
           cold_weight_cycles(&plan->problem, bytes) / 2;
}

struct conv_needs convoy_fft_estimate(const struct fft_plan *plan) {
    const struct fft_layout *layout = &plan->layout;
    const struct conv_problem *problem = &plan->problem;
    const bool by_tiles = plan->tiles_in_lanes;
    const double units = (double)(by_tiles ? plan->blocks : plan->tiles * plan->bundles);
    const double inputs = units * (double)plan->tile_planes;
    const double outputs =
        units * (double)(by_tiles ? problem->shape.out_channels : plan->bundle_vectors);
    const double points = (double)(layout->height * layout->width);
    const size_t in_rows =
        by_tiles ? layout->height : size_min(layout->height, problem->shape.height);
    const double out_rows = outputs * (double)problem->out_height / (double)plan->down.tiles;

    struct work work = {0};
    add_lines(&work, &layout->row, inputs * (double)in_rows + out_rows);
    add_lines(&work, &layout->column, (inputs + outputs) * (double)layout->row.length);

    const double sums = outputs * points / 2, products = sums * (double)layout->group_inputs;
    const double far = far_share(plan, plan->scratch_floats * sizeof(float));
    const size_t rows = by_tiles ? layout->group_outputs : plan->block_tiles;
    work.operations += 8 * products + sums;
    work.cycles += layout->bundle_groups > 1 && !by_tiles
                       ? 3.2 * products
                       : 8 * sums + products * (rows < PRODUCT_ROWS ? 2.8 : 2.3 + far);

    const double moves =
        inputs * points + out_rows * (double)problem->out_width / (double)plan->across.tiles;
    work.cycles += moves * (by_tiles ? 15 : 7) + 8 * far * (inputs + outputs) * points;
    return (struct conv_needs){
        .plan_bytes = sizeof *plan,
        .scratch_bytes = plan->scratch_floats * sizeof(float),
        .tasks = plan->blocks * plan->bundles * plan->bundle_vectors,
        .operations = (uint64_t)(work.operations * (double)layout->lanes),
        .cycles = CAUTION * (work.cycles + weight_cycles(plan)),
    };
}
