/* The 8-bit direct convolution for every shape, pointwise and dense layers included.
 *
 * The output is cut into bands of rows. A band's input is first copied into scratch if it needs
 * padding or another form, so that no tile meets a border and tiles run on from row to row. */
#include "kernels/int8/direct/tile.h"

#if HAS_DOT_PRODUCTS
#define COPY_KIND (QUAD_CENTER ? COPY_CENTRED : COPY_BYTES)
#else
#define COPY_KIND COPY_WIDENED
#endif

/* The sums of so many pixels wait in memory, and are requantised together. */
enum {
    BLOCK_PIXELS = 16 / TILE_VECTORS * TILE_PIXELS,
    BLOCK_VECTORS = BLOCK_PIXELS * TILE_VECTORS
};

static const struct direct_tile direct_tile = {
    .pixels = TILE_PIXELS,
    .vectors = TILE_VECTORS,
    .lanes = LANES,
    .step_taps = STEP_TAPS,
    .operand_bytes = 4 / STEP_TAPS,
    .always_copies = COPY_KIND != COPY_BYTES,
};

/* Keeps the largest sums in each window of the pool. `sums` has those of its first position. */
static NEVER_INLINE void pool_sums(const struct direct_plan *plan, struct products products,
                                   size_t first, size_t count, ivec *sums) {
    const uint8_t *corner = products.input;
    const size_t vectors = divide_up(products.channels, LANES);
    ivec others[BLOCK_VECTORS];
    for (size_t y = 0; y < plan->problem.pool_height; y++) {
        for (size_t x = y == 0; x < plan->problem.pool_width; x++) {
            products.input = corner + y * plan->down + x * plan->across;
            INT8_NAME(convoy_sum_products)(&products, first, count, others);
            for (size_t at = 0; at < count * TILE_VECTORS; at += TILE_VECTORS) {
                for (size_t i = at; i < at + vectors; i++) {
                    sums[i] = ivec_max(sums[i], others[i]);
                }
            }
        }
    }
}

static void run_panel(const struct byte_band *band, struct products *products,
                      const struct byte_store *store) {
    const bool pools = has_pool(&band->plan->problem);
    size_t done = pools ? 0 : INT8_NAME(convoy_store_products)(products, band, store);
    for (; done < band->pixels; done += BLOCK_PIXELS) {
        ivec sums[BLOCK_VECTORS];
        const struct sums_block block = {sums, (size_t)TILE_VECTORS * LANES,
                                         size_min(BLOCK_PIXELS, band->pixels - done),
                                         products->channels};
        INT8_NAME(convoy_sum_products)(products, done, block.pixels, sums);
        if (pools) {
            pool_sums(band->plan, *products, done, block.pixels, sums);
        }
        SIMD_NAME(convoy_requantize)(store, band->first_pixel + done, products->channel, &block);
    }
}

static NEVER_INLINE void run(const void *variant, const struct direct_plan *plan,
                             const struct operands *operands, size_t first, size_t end) {
    (void)variant;
    const struct byte_store store = byte_store_of(&plan->problem, operands);
    for (size_t task = first; task < end;) {
        const struct byte_band band =
            SIMD_NAME(convoy_next_band)(plan, operands, first, &task, end);
        const uint8_t *input = SIMD_NAME(convoy_band_input)(&band, COPY_KIND);
        for (size_t panel = band.first_panel; panel < band.end_panel; panel++) {
            struct products products = SIMD_NAME(convoy_panel_products)(&band, input, panel);
            run_panel(&band, &products, &store);
        }
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return convoy_lay_out_byte_panels(&direct_tile, filter).bytes;
}

static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    const struct operand_offsets offsets = {.center = COPY_KIND == COPY_CENTRED ? 128 : 0};
    convoy_pack_byte_panels(&direct_tile, filter, weights, bias, offsets, packed);
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *plan) {
    (void)self;
    (void)packed;
    *(struct direct_plan *)plan = convoy_plan_direct(&direct_tile, problem);
    convoy_write_direct_tables(&direct_tile, plan);
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    (void)self;
    const struct tile_costs costs = {
        .step = CYCLES_PER_VECTOR * CYCLES_PER_DOT,
        .store = CYCLES_PER_VECTOR * (IS_FALLBACK ? 4 : 1.8),
        .start = 6,
        .copied = 0.3 * (double)direct_tile.operand_bytes / (double)size_min(LANES, 8),
    };
    const struct direct_plan plan = convoy_plan_direct(&direct_tile, problem);
    return convoy_direct_needs(&direct_tile, &plan, &costs);
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    return HAS_DOT_PRODUCTS ? refusal_of_wide_weights(problem) : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    (void)problem;
    return EXTRA_STRIDES_AND_EPILOGUE | EXTRA_POOL;
}

/* Named by pixels x output channels. */
#define DIRECT_KERNEL(pixels, channels)                                                            \
    _Static_assert((pixels) == TILE_PIXELS && (channels) == TILE_VECTORS * LANES,                  \
                   "tile.h has another tile");                                                     \
    DEFINE_INT8_KERNEL(direct_int8_##pixels##x##channels, NULL, FAMILY_DIRECT, .workhorse = true)

#if LANES == 16
DIRECT_KERNEL(6, 64);
#elif LANES == 8
DIRECT_KERNEL(6, 16);
#elif REGISTERS >= 32
DIRECT_KERNEL(4, 16);
#else
DIRECT_KERNEL(6, 8);
#endif
