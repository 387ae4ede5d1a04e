/* The 8-bit direct kernel with sums in 16 bits, as short.h describes. */
#include "kernels/int8/direct/short.h"

#include "kernels/direct/stacking.h"

/* Its panels are those of a kernel with dot products, and the tile takes two of their steps. */
static const struct direct_tile short_tile = {
    .pixels = SHORT_PIXELS,
    .vectors = SHORT_VECTORS,
    .lanes = LANES,
    .step_taps = QUAD_TAPS,
    .operand_bytes = 1,
    .always_copies = true,
};

/* Lifting the weights adds 128 times the window's inputs to each sum. */
static void find_shares(const struct byte_band *band, const uint8_t *copy, uint32_t *shares) {
    const uint32_t *pixel_offsets = part_at(band->plan, band->plan->pixel_offsets);
    const uint32_t *step_offsets = part_at(band->plan, band->plan->step_offsets);
    const size_t steps = band->plan->panels.steps, pixels = band->pixels;
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        const uint8_t *window = copy + pixel_offsets[pixel];
        uint32_t total = 0;
        for (size_t step = 0; step < steps; step += 2) {
            total += sum_eight_signed_bytes(window + step_offsets[step]);
        }
        shares[pixel] = total * (uint32_t)-128;
    }
}

/* With too much excess, each input is split into 4 x high + low. Neither part can have any. */
static void split_inputs(uint8_t *copy, uint8_t *low_bits, size_t bytes, bool centred) {
    const uint32_t sign = centred ? 0x20202020 : 0;
    for (size_t at = 0; at < bytes; at += sizeof(ivec)) {
        const ivec inputs = ivec_load(copy + at);
        ivec_store(low_bits + at, inputs & 0x03030303);
        ivec_store(copy + at,
                   subtract_bytes((inputs >> 2 & 0x3F3F3F3F) ^ sign, ivec_broadcast(sign)));
    }
}

/* `sums` has those of the high parts, and room for as many again. */
static void add_low_bits(const struct products *products, const struct short_terms *terms,
                         size_t pixels, ivec *sums) {
    ivec *low = sums + pixels * SHORT_VECTORS;
    SIMD_NAME(convoy_sum_short_products)(products, terms, pixels, low);
    for (size_t i = 0; i < divide_up(products->channels, LANES); i++) {
        const ivec start = ivec_load(products->panel + i * sizeof(ivec));
        for (size_t pixel = 0, at = i; pixel < pixels; pixel++, at += SHORT_VECTORS) {
            sums[at] =
                (sums[at] - start - (terms->shares ? terms->shares[pixel] : 0)) * 4 + low[at];
        }
    }
}

static void run_band(const struct short_plan *plan, const struct byte_band *band,
                     const struct byte_store *store) {
    const struct direct_plan *direct = &plan->direct;
    const bool centred = is_centred(store->numbers->input_zero_point);
    const enum copy_kind kind = centred ? COPY_CENTRED : COPY_BYTES;
    const size_t bytes =
        divide_up(band_input_rows(&direct->problem, band->rows), direct->skip_y) * direct->row_step;
    uint8_t *copy = band->operands->scratch;
    uint32_t *shares = centred ? writable_part_at(copy, plan->shares) : NULL;
    ivec *sums = writable_part_at(copy, plan->sums);

    SIMD_NAME(convoy_band_input)(band, kind);
    if (centred) {
        find_shares(band, copy, shares);
    }
    struct short_terms terms = {.shares = shares};
    const bool splits = !SIMD_NAME(convoy_remove_excess)(band, bytes, &terms);
    if (splits) {
        SIMD_NAME(convoy_band_input)(band, kind);
        split_inputs(copy, copy + plan->low_bits, bytes, centred);
    }
    for (size_t panel = band->first_panel; panel < band->end_panel; panel++) {
        struct products products = SIMD_NAME(convoy_panel_products)(band, copy, panel);
        SIMD_NAME(convoy_sum_short_products)(&products, &terms, band->pixels, sums);
        if (splits) {
            products.input = copy + plan->low_bits;
            add_low_bits(&products, &terms, band->pixels, sums);
        }
        const struct sums_block block = {sums, SHORT_WIDTH, band->pixels, products.channels};
        SIMD_NAME(convoy_requantize)(store, band->first_pixel, products.channel, &block);
    }
}

static void run(const void *variant, const struct short_plan *plan, const struct operands *operands,
                size_t first, size_t end) {
    (void)variant;
    const struct byte_store store = byte_store_of(&plan->direct.problem, operands);
    for (size_t task = first; task < end;) {
        const struct byte_band band =
            SIMD_NAME(convoy_next_band)(&plan->direct, operands, first, &task, end);
        run_band(plan, &band, &store);
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return convoy_lay_out_byte_panels(&short_tile, filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const int offset = is_centred(((const struct integer_bias *)bias)->input_zero_point) ? 128 : 0;
    convoy_pack_byte_panels(&short_tile, filter, weights, bias,
                            (struct operand_offsets){.center = offset, .lift = offset}, packed);
}

static struct short_plan plan_of(const struct conv_problem *problem) {
    struct short_plan plan = {.direct = convoy_plan_direct(&short_tile, problem)};
    struct direct_plan *direct = &plan.direct;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t pixels = direct->band_rows * direct->columns, word = sizeof(uint32_t);
    const size_t searched = round_up(direct->copy_bytes, SEARCHED_TOGETHER);
    const size_t own_bytes = round_up(sizeof plan - sizeof *direct, CACHE_LINE);
    direct->pixel_offsets += own_bytes;
    direct->step_offsets += own_bytes;
    direct->plan_bytes += own_bytes;
    if (!copies_windows(shape)) {
        plan.row_readers =
            reserve_part(&direct->plan_bytes, direct->copied_rows * shape->filter_height);
        plan.column_readers =
            reserve_part(&direct->plan_bytes, direct->copied_columns * shape->filter_width);
    }
    /* In cycles: a step of the copy is searched in 0.6 and listed in 14. Each use of it then takes
     * 5 more, and each use of any step takes 0.6 more in sums of two. */
    const size_t steps = searched / SHORT_STEP_TAPS;
    const double uses = (double)pixels * (double)direct->panels.steps / 2 *
                        (double)direct->panels.count / (double)steps;
    plan.rare_excess = (size_t)(256 * 0.6 * (1 + uses) / (14 + 5 * uses));
    /* A longer list would take as long as a second pass. The two are never needed together. */
    plan.most_excess = pixels * direct->panels.steps / 4;
    const size_t list_bytes =
        (plan.most_excess + 3 * shape->filter_height * shape->filter_width) * sizeof(struct excess);
    plan.scratch_bytes = searched;
    plan.marks = reserve_part(&plan.scratch_bytes, searched / SEARCHED_TOGETHER * 2);
    plan.shares = reserve_part(&plan.scratch_bytes, pixels);
    plan.sums = reserve_part(&plan.scratch_bytes, 2 * pixels * SHORT_WIDTH);
    plan.low_bits = plan.excess =
        reserve_part(&plan.scratch_bytes, size_max(searched, list_bytes) / word);
    return plan;
}

/* One axis of the copy, of the filter and of a band's outputs. */
struct readers_axis {
    size_t inputs, taps, dilation, stride, outputs;
    size_t pitch; /* pixels from one output to the next */
};

static void write_readers(struct readers_axis axis, uint32_t *table) {
    for (size_t input = 0; input < axis.inputs; input++) {
        for (size_t tap = 0; tap < axis.taps; tap++) {
            const size_t corner = input - tap * axis.dilation; /* may wrap around */
            const bool is_read =
                corner % axis.stride == 0 && corner / axis.stride < axis.outputs && corner <= input;
            *table++ = is_read ? (uint32_t)(corner / axis.stride * axis.pitch) : INT32_MAX;
        }
    }
}

static void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                       const void *packed, void *memory) {
    (void)self;
    (void)packed;
    struct short_plan *plan = memory;
    *plan = plan_of(problem);
    const struct direct_plan *direct = &plan->direct;
    const convoy_conv_shape *shape = &problem->shape;
    convoy_write_direct_tables(&short_tile, &plan->direct);
    if (!copies_windows(shape)) {
        write_readers((struct readers_axis){direct->copied_rows, shape->filter_height,
                                            shape->dilation_y, shape->stride_y / direct->skip_y,
                                            direct->band_rows, direct->columns},
                      writable_part_at(plan, plan->row_readers));
        write_readers((struct readers_axis){direct->copied_columns, shape->filter_width,
                                            shape->dilation_x, shape->stride_x / direct->skip_x,
                                            direct->columns, 1},
                      writable_part_at(plan, plan->column_readers));
    }
}

/* The costs are for an excess in one step of ten. */
static struct conv_needs needs(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const struct short_plan plan = plan_of(problem);
    const struct tile_costs costs = {.step = 0.9,
                                     .store = 2,
                                     .start = 6,
                                     .copied = copies_windows(&problem->shape) ? 0.25 : 0.45};
    struct conv_needs needs = convoy_direct_needs(&short_tile, &plan.direct, &costs);
    needs.scratch_bytes = plan.scratch_bytes;
    return needs;
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const char *refusal = refusal_of_wide_weights(problem);
    if (refusal) {
        return refusal;
    }
    return problem->shape.groups > 1 || problem->shape.channels % SHORT_STEP_TAPS != 0
               ? "it needs one group, and a multiple of 8 input channels"
               : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE;
}

DEFINE_INT8_KERNEL(direct_int8_short_4x16, NULL, FAMILY_DIRECT);
