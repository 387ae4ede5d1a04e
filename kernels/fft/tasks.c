/* FFT convolution by overlap-save, for large filters. For each block of tiles:
 *
 *     1. load the tiles, and transform their rows
 *     2. a column at a time: transform it, multiply by the filters' spectra, and transform back
 *     3. transform the rows back, and store the outputs that did not wrap around
 *
 * A tile of one row has no columns to transform, and is multiplied all at once. */
#include "kernels/fft/tasks.h"

struct task {
    const struct fft_steps *steps;
    size_t bundle, vector, first_tile, tiles;
    bool starts_block; /* the scratch does not hold its inputs' spectra yet */
};

/* Some frequencies of every plane, and the weights for the first of them. */
struct frequencies {
    size_t count, step;
    float *inputs, *outputs;
    const float *weights;
};

static void multiply(const struct fft_plan *plan, const struct task *task, struct frequencies at) {
    const struct fft_layout *layout = &plan->layout;
    const size_t complex_floats = 2 * layout->lanes;
    const size_t weight_step = layout->group_inputs * complex_floats;
    struct spectral_product product = {
        .frequencies = at.count,
        .rows = task->tiles,
        .channels = layout->group_inputs,
        .vectors = {at.weights, weight_step, complex_floats},
        .scalars = {at.inputs, at.step, plan->tile_planes * plan->plane_step, 1, plan->plane_step},
        .output = {at.outputs, at.step, plan->output_step}};
    if (!plan->tiles_in_lanes) {
        task->steps->multiply_spectra(&product);
        return;
    }
    product.rows = layout->group_outputs;
    for (size_t group = 0; group < plan->problem.shape.groups; group++) {
        product.vectors = (struct product_vectors){
            at.inputs + group * layout->group_inputs * plan->plane_step, at.step, plan->plane_step};
        product.scalars = (struct product_scalars){
            at.weights + group / layout->bundle_groups * layout->vector_floats +
                group % layout->bundle_groups * layout->group_outputs,
            weight_step, 1, complex_floats, layout->lanes * complex_floats};
        task->steps->multiply_spectra(&product);
        product.output.start += layout->group_outputs * plan->output_step;
    }
}

static void filter_columns(const struct fft_plan *plan, const struct operands *operands,
                           const struct task *task) {
    const struct fft_layout *layout = &plan->layout;
    const size_t complex_floats = 2 * layout->lanes;
    const float *packed = operands->inputs[CONV_PACKED];
    const bool one_row = layout->height == 1, by_tiles = plan->tiles_in_lanes;
    const size_t input_planes = plan->tile_planes * (by_tiles ? 1 : task->tiles);
    const size_t output_planes = by_tiles ? plan->problem.shape.out_channels : task->tiles;
    struct frequencies at = {.count = one_row ? layout->row.length : layout->height,
                             .step = one_row ? complex_floats : plan->row_step,
                             .inputs = operands->scratch,
                             .outputs = (float *)operands->scratch + plan->outputs,
                             .weights = packed + layout->spectra +
                                        (task->bundle * layout->bundle_vectors + task->vector) *
                                            layout->vector_floats};
    /* A bundle's product is too short to hide the wait for its weights, so the transforms do. */
    const bool bundled = multiplies_bundles(plan);
    const size_t pace = bundled && plan->bundles_first ? layout->lanes : 0;
    const size_t column_floats = at.count * layout->group_inputs * complex_floats;
    for (size_t columns = one_row ? 1 : layout->row.length; columns > 0; columns--) {
        for (size_t i = 0; task->starts_block && i < input_planes; i++) {
            task->steps->forward(&layout->column, packed, at.inputs + i * plan->plane_step, at.step,
                                 lines_from(at.weights, column_floats / 2, pace));
        }
        if (bundled) {
            task->steps->multiply_bundle(plan, at.weights, at.inputs, at.count, at.step);
        } else {
            multiply(plan, task, at);
        }
        for (size_t i = 0; i < output_planes; i++) {
            task->steps->inverse(&layout->column, packed, at.outputs + i * plan->output_step,
                                 at.step, lines_from(at.weights, column_floats, pace));
        }
        at.inputs += complex_floats;
        at.outputs += complex_floats;
        at.weights += column_floats;
    }
}

static void load_block(const struct fft_plan *plan, const struct operands *operands,
                       const struct task *task) {
    float *plane = operands->scratch;
    if (plan->tiles_in_lanes) {
        task->steps->load_tiles(plan, operands, task->first_tile, task->tiles, plane);
        return;
    }
    for (size_t tile = task->first_tile; tile < task->first_tile + task->tiles; tile++) {
        for (size_t i = 0; i < plan->tile_planes; i++, plane += plan->plane_step) {
            const struct channel_range channels =
                convoy_fft_channels(&plan->layout, plan->layout.group_inputs,
                                    plan->problem.shape.channels, task->bundle, i);
            task->steps->load_channels(plan, operands, tile, channels, plane);
        }
    }
}

static void store_block(const struct fft_plan *plan, const struct operands *operands,
                        const struct task *task) {
    float *planes = (float *)operands->scratch + plan->outputs;
    if (plan->tiles_in_lanes) {
        task->steps->store_tiles(plan, operands, task->first_tile, task->tiles, planes);
        return;
    }
    const struct channel_range channels =
        convoy_fft_channels(&plan->layout, plan->layout.group_outputs,
                            plan->problem.shape.out_channels, task->bundle, task->vector);
    for (size_t i = 0; i < task->tiles; i++) {
        task->steps->store_channels(plan, operands, task->first_tile + i, channels,
                                    planes + i * plan->output_step);
    }
}

void convoy_fft_run(const struct fft_steps *steps, const struct fft_plan *plan,
                    const struct operands *operands, size_t first, size_t end) {
    for (size_t index = first; index < end; index++) {
        const size_t part = index / plan->bundle_vectors;
        const size_t block = plan->bundles_first ? part % plan->blocks : part / plan->bundles;
        struct task task = {.steps = steps,
                            .bundle =
                                plan->bundles_first ? part / plan->blocks : part % plan->bundles,
                            .vector = index % plan->bundle_vectors,
                            .first_tile = block * plan->block_tiles};
        task.tiles = size_min(plan->block_tiles, plan->tiles - task.first_tile);
        task.starts_block = index == first || task.vector == 0;
        if (task.starts_block) {
            load_block(plan, operands, &task);
        }
        filter_columns(plan, operands, &task);
        store_block(plan, operands, &task);
    }
}
