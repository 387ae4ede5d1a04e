#include "kernels/int8/direct/layout.h"

#include "core/memory.h"
#include "kernels/direct/stacking.h"

static size_t run_taps(const struct conv_filter *filter) {
    const bool whole_rows = filter->groups == 1 && filter->dilation_x == 1;
    return filter->channels / filter->groups * (whole_rows ? filter->width : 1);
}

struct byte_panels convoy_lay_out_byte_panels(const struct direct_tile *tile,
                                              const struct conv_filter *filter) {
    const size_t run = run_taps(filter);
    struct byte_panels panels = {
        .steps = filter_depth(filter) / run * divide_up(run, tile->step_taps),
        .width = tile->vectors * tile->lanes,
        .group_channels = filter->out_channels / filter->groups,
    };
    panels.per_group = divide_up(panels.group_channels, panels.width);
    panels.count = filter->groups * panels.per_group;
    panels.channel_bytes = sizeof(uint32_t) + panels.steps * tile->step_taps * tile->operand_bytes;
    panels.group_bytes = round_up(panels.group_channels, tile->lanes) * panels.channel_bytes;
    panels.bytes = filter->groups * panels.group_bytes;
    return panels;
}

/* One output channel's weights, from ONNX's order into steps that are `pitch` bytes apart. Returns
 * their sum. */
static uint32_t pack_channel(const struct direct_tile *tile, const struct conv_filter *filter,
                             const int16_t *weights, int lift, uint8_t *to, size_t pitch) {
    const size_t inputs = filter->channels / filter->groups;
    const size_t positions = filter->height * filter->width, run = run_taps(filter);
    const size_t step_taps = tile->step_taps;
    const bool wide = tile->operand_bytes == 2;
    uint32_t total = 0;
    size_t in_run = 0, in_step = 0;
    for (size_t position = 0; position < positions; position++) {
        for (size_t input = 0; input < inputs; input++) {
            const int16_t weight = weights[input * positions + position];
            total += (uint32_t)weight;
            if (wide) {
                memcpy(to + in_step * sizeof weight, &weight, sizeof weight);
            } else {
                to[in_step] = (uint8_t)(weight + lift);
            }
            in_run = in_run + 1 < run ? in_run + 1 : 0;
            if (++in_step == step_taps || in_run == 0) {
                in_step = 0;
                to += pitch;
            }
        }
    }
    return total;
}

void convoy_pack_byte_panels(const struct direct_tile *tile, const struct conv_filter *filter,
                             const int16_t *weights, const struct integer_bias *bias,
                             struct operand_offsets offsets, void *packed) {
    const struct byte_panels panels = convoy_lay_out_byte_panels(tile, filter);
    const size_t lane_bytes = tile->step_taps * tile->operand_bytes;
    for (size_t channel = 0; channel < filter->out_channels; channel++) {
        const size_t within = channel % panels.group_channels, lane = within % panels.width;
        const size_t first = within - lane;
        const size_t width =
            round_up(size_min(panels.width, panels.group_channels - first), tile->lanes);
        uint8_t *panel = (uint8_t *)packed + channel / panels.group_channels * panels.group_bytes +
                         first * panels.channel_bytes;
        const uint32_t total =
            pack_channel(tile, filter, weights + channel * filter_depth(filter), offsets.lift,
                         panel + width * sizeof total + lane * lane_bytes, width * lane_bytes);
        const uint32_t start = (bias->values ? (uint32_t)bias->values[channel] : 0) +
                               total * (uint32_t)(offsets.center - bias->input_zero_point);
        memcpy(panel + lane * sizeof start, &start, sizeof start);
    }
}

/* Each band reads all the weights. While those stay in the cache, a short band keeps its input and
 * output in the first level. */
static size_t band_pixels(const struct direct_tile *tile, const struct direct_plan *plan) {
    enum {
        FEWEST = 60,
        MOST = 252
    };
    const convoy_conv_shape *shape = &plan->problem.shape;
    if (!stays_near(&plan->problem, plan->panels.bytes) || shape->filter_height > 1) {
        return MOST;
    }
    const size_t pixel_bytes = shape->channels * tile->operand_bytes + shape->out_channels;
    return size_min(size_max(plan->problem.caches.first_level / 2 / pixel_bytes, FEWEST), MOST);
}

/* It cuts up one image's `rows`, so that the scratch is the same for any batch. */
static size_t choose_band_rows(const struct direct_tile *tile, const struct direct_plan *plan,
                               size_t rows) {
    const size_t threads = plan->problem.threads, columns = plan->columns;
    /* Threads share the rows if they can, since the layers before and after are shared that way
     * too. Only weights that come from afar are worth sharing instead. */
    size_t bands = divide_up(rows, divide_up(band_pixels(tile, plan), columns));
    if (stays_near(&plan->problem, plan->panels.bytes) || bands > 1 ||
        plan->panels.count % threads != 0) {
        bands = round_up(bands, threads);
    }
    size_t band_rows = divide_up(rows, bands);
    if (is_pointwise(&plan->problem) && !has_pool(&plan->problem)) { /* across images too */
        return size_max(round_up(band_rows, tile->pixels), 4 * tile->pixels);
    }
    while (band_rows * columns % tile->pixels != 0 && columns < 8 * tile->pixels && threads == 1) {
        band_rows++; /* to whole tiles */
    }
    return size_min(band_rows, rows);
}

static void lay_out_input(const struct direct_tile *tile, struct direct_plan *plan) {
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t inputs = shape->channels / shape->groups;
    const bool padded = has_padding(shape);
    const bool copies = tile->always_copies || padded || inputs % tile->step_taps != 0;
    plan->skip_y = copies && !padded && shape->filter_height == 1 ? shape->stride_y : 1;
    plan->skip_x = copies && !padded && shape->filter_width == 1 ? shape->stride_x : 1;
    plan->column_step = problem->input_stride;
    plan->row_step = shape->width * plan->column_step;
    if (copies) {
        plan->copied_rows = divide_up(band_input_rows(problem, plan->band_rows), plan->skip_y);
        plan->copied_columns =
            input_span(plan->columns * problem->pool_width, shape->stride_x / plan->skip_x,
                       shape->filter_width, shape->dilation_x);
        plan->column_step = shape->channels * tile->operand_bytes;
        plan->row_step = plan->copied_columns * plan->column_step;
        plan->copy_bytes = plan->copied_rows * plan->row_step + OVERRUN_BYTES;
    }
    plan->down = shape->stride_y / plan->skip_y * plan->row_step;
    plan->across = shape->stride_x / plan->skip_x * plan->column_step;
    plan->group_step = inputs * tile->operand_bytes;
}

struct direct_plan convoy_plan_direct(const struct direct_tile *tile,
                                      const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    struct direct_plan plan = {.problem = *problem,
                               .panels = convoy_lay_out_byte_panels(tile, &filter)};
    stack_rows(&plan.problem);
    plan.rows = pooled_height(&plan.problem);
    plan.columns = pooled_width(&plan.problem);
    plan.band_rows =
        choose_band_rows(tile, &plan, plan.rows * plan.problem.shape.batch / problem->shape.batch);
    plan.bands = divide_up(plan.rows, plan.band_rows);
    lay_out_input(tile, &plan);
    plan.pixel_offsets = round_up(sizeof plan, CACHE_LINE);
    plan.step_offsets = plan.pixel_offsets + plan.band_rows * plan.columns * sizeof(uint32_t);
    plan.plan_bytes = plan.step_offsets + plan.panels.steps * sizeof(uint32_t);
    return plan;
}

void convoy_write_direct_tables(const struct direct_tile *tile, struct direct_plan *plan) {
    const struct conv_problem *problem = &plan->problem;
    const struct conv_filter filter = filter_of(&problem->shape);
    uint32_t *offset = (void *)((char *)plan + plan->pixel_offsets);
    for (size_t y = 0; y < plan->band_rows; y++) {
        for (size_t x = 0; x < plan->columns; x++) {
            *offset++ = (uint32_t)(y * problem->pool_height * plan->down +
                                   x * problem->pool_width * plan->across);
        }
    }
    const size_t inputs = filter.channels / filter.groups, run = run_taps(&filter);
    for (size_t first = 0; first < filter_depth(&filter); first += run) {
        for (size_t tap = first; tap < first + run; tap += tile->step_taps) {
            const size_t position = tap / inputs;
            *offset++ = (uint32_t)(position / filter.width * filter.dilation_y * plan->row_step +
                                   position % filter.width * filter.dilation_x * plan->column_step +
                                   tap % inputs * tile->operand_bytes);
        }
    }
}

struct conv_needs convoy_direct_needs(const struct direct_tile *tile,
                                      const struct direct_plan *plan,
                                      const struct tile_costs *costs) {
    const struct conv_problem *problem = &plan->problem;
    const struct byte_panels *panels = &plan->panels;
    const size_t bands = problem->shape.batch * plan->bands;
    const size_t pixels = problem->shape.batch * plan->rows * plan->columns;
    const size_t windows = pixels * problem->pool_height * problem->pool_width;
    const size_t slots = panels->bytes / panels->channel_bytes;
    const size_t vectors = slots / tile->lanes;
    const size_t copied = plan->copy_bytes / tile->operand_bytes;
    const double stores =
        1 + 1.2 * problem->quantized.rounds_twice + 1.4 * problem->quantized.has_table;
    const double products =
        (double)windows * ((double)(vectors * panels->steps) * costs->step +
                           (double)panels->count * costs->start / (double)tile->pixels);
    const double waiting = (double)bands * (double)panels->bytes /
                           (stays_near(&plan->problem, plan->panels.bytes) ? 32 : 12);
    return (struct conv_needs){
        .plan_bytes = plan->plan_bytes,
        .scratch_bytes = plan->copy_bytes,
        .tasks = bands * panels->count,
        .operations = (uint64_t)2 * windows * slots * panels->steps * tile->step_taps,
        .cycles = (products > waiting ? products + waiting / 16 : waiting + products / 4) +
                  (double)pixels * (double)vectors * stores * costs->store +
                  (double)(problem->shape.batch * plan->rows) / (double)plan->band_rows *
                      (double)copied * costs->copied,
    };
}
