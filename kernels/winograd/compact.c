/* F(4x4, 3x3) on untransformed weights, for deep layers with tiny images.
 *
 * With four tiles or fewer, a layer spends its time waiting for its weights, and transformed ones
 * are four times as large. This kernel keeps the nine taps, and transforms them in registers as it
 * multiplies. One row of six places for four tiles takes 24 sums, so it needs 32 registers. */
#include "kernels/winograd/tiling.h"

#include <math.h>

enum {
    TAPS = 9,
    SIDE = 6,
    BLOCK_TILES = 4,
    /* The input channels whose weights stay in the first-level cache for all six rows of places. */
    CHUNK = 32,
    PANEL_VECTORS = 4,

    /* The values go [chunk][place][tile][channel], and the products [place][tile][channel]. */
    VALUE_STEP = BLOCK_TILES * CHUNK,
    PRODUCT_TILE_STEP = PANEL_VECTORS * LANES,
    PRODUCT_STEP = BLOCK_TILES * PRODUCT_TILE_STEP + LANES
};

struct compact_plan {
    struct tiling tiling;
    struct panel_layout panels;
    struct packed_parts packed;
    size_t blocks;
    float scales[SIDE][SIDE]; /* the part of the filter's transform that the products make up for */
};

static struct panel_layout panels_of(const struct conv_filter *filter) {
    return lay_out_panels(filter, PANEL_VECTORS, false);
}

/* The weights go [vector of output channels][input channel][tap][lane]. */
static struct packed_parts parts_of(const struct conv_filter *filter) {
    const struct panel_layout panels = panels_of(filter);
    return panel_parts(&panels, filter_depth(filter));
}

/* One chunk of one row of places, for one vector of output channels. */
struct row {
    const float *weights, *values, *scales;
    float point;
    float *products;
    size_t channels;
    bool adds;          /* to the products of earlier chunks */
    uintptr_t upcoming; /* later weights, of which it prefetches a sixth of a chunk's */
};

/* The constants that a row's loop is specialised on. */
struct row_kind {
    enum {
        AT_INFINITY,
        AT_ZERO,
        ELSEWHERE
    } where;
    /* The block is one tile of each tile_kind, and the short ones do without infinity. */
    bool short_edges;
};

ALWAYS_INLINE bool is_used(struct row_kind kind, size_t place, size_t tile) {
    const bool narrow = tile == NARROW || tile == NARROW_AND_LOW, low = tile >= LOW;
    return !kind.short_edges || !((narrow && place == 0) || (low && kind.where == AT_INFINITY));
}

/* The filter's transform down one of its columns. */
ALWAYS_INLINE vec evaluate_column(struct row_kind kind, const float *top, vec point) {
    const size_t step = (size_t)3 * LANES;
    if (kind.where != ELSEWHERE) {
        return vec_load(kind.where == AT_ZERO ? top : top + 2 * step);
    }
    return vec_fma(vec_fma(vec_load(top + 2 * step), point, vec_load(top + step)), point,
                   vec_load(top));
}

ALWAYS_INLINE void multiply_place(struct row_kind kind, size_t place, vec weight,
                                  const float *values, vec sums[SIDE][BLOCK_TILES]) {
    UNROLLED
    for (size_t tile = 0; tile < BLOCK_TILES; tile++) {
        if (is_used(kind, place, tile)) {
            const vec value = vec_broadcast(values[place * VALUE_STEP + tile * CHUNK]);
            sums[place][tile] = vec_accumulate(value, weight, sums[place][tile]);
        }
    }
}

#define FOR_EACH_SUM(place, tile)                                                                  \
    UNROLLED for (size_t place = 0; (place) < SIDE; (place)++)                                     \
        UNROLLED for (size_t tile = 0; (tile) < BLOCK_TILES; (tile)++)

ALWAYS_INLINE void store_row(bool adds, struct row row, vec sums[SIDE][BLOCK_TILES]) {
    FOR_EACH_SUM (place, tile) {
        float *to = row.products + place * PRODUCT_STEP + tile * PRODUCT_TILE_STEP;
        const vec scale = vec_broadcast(row.scales[place]);
        if (adds) {
            vec_store(to, vec_fma(scale, sums[place][tile], vec_load(to)));
        } else {
            vec_store(to, scale * sums[place][tile]);
        }
    }
}

ALWAYS_INLINE void multiply_row(struct row_kind kind, struct row row) {
    vec sums[SIDE][BLOCK_TILES];
    FOR_EACH_SUM (place, tile) {
        sums[place][tile] = vec_zero();
    }
    for (; row.channels > 0; row.channels--, row.weights += (size_t)TAPS * LANES, row.values++) {
        UNROLLED
        for (size_t half = 0; half < 2; half++, row.upcoming += TAPS * sizeof(vec) / SIDE / 2) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            PREFETCH((const void *)row.upcoming, 0, 2);
        }
        vec taps[3];
        UNROLLED
        for (size_t x = 0; x < 3; x++) {
            taps[x] = vec_in_register(
                evaluate_column(kind, row.weights + x * LANES, vec_broadcast(row.point)));
        }
        multiply_place(kind, 0, taps[2], row.values, sums);
        multiply_place(kind, 1, taps[0], row.values, sums);
        UNROLLED
        for (size_t pair = 1; pair <= 2; pair++) {
            const float point = (float)pair;
            const vec even = add_multiple(taps[0], point * point, taps[2]);
            multiply_place(kind, 2 * pair, add_multiple(even, point, taps[1]), row.values, sums);
            multiply_place(kind, 2 * pair + 1, add_multiple(even, -point, taps[1]), row.values,
                           sums);
        }
    }
    if (row.adds) {
        store_row(true, row, sums);
    } else {
        store_row(false, row, sums);
    }
}

#define ROW_KINDS(X)                                                                               \
    X(AT_INFINITY, 0) X(AT_ZERO, 0) X(ELSEWHERE, 0) X(AT_INFINITY, 1) X(AT_ZERO, 1) X(ELSEWHERE, 1)
#define ROW_FUNCTION(where, short_edges)                                                           \
    static void multiply_##where##_##short_edges(const struct row *row) {                          \
        multiply_row((struct row_kind){where, short_edges}, *row);                                 \
    }
#define ROW_ENTRY(where, short_edges) [short_edges][where] = multiply_##where##_##short_edges,

ROW_KINDS(ROW_FUNCTION)
static void (*const row_functions[2][ELSEWHERE + 1])(const struct row *row) = {
    ROW_KINDS(ROW_ENTRY)};

static bool ends_short(const struct cut *cut) {
    return cut->tiles == 2 && cut->whole_tiles == 1 && (cut->short_places & 1) == 0;
}

static bool has_short_edges(const struct tiling *tiling) {
    return ends_short(&tiling->down) && ends_short(&tiling->across);
}

/* It multiplies four tiles even if the block has fewer. What comes of the others is never used. */
static void multiply(const struct compact_plan *plan, const struct operands *operands,
                     const struct block *block, struct panel panel) {
    static const float points[SIDE] = {INFINITY, 0, 1, -1, 2, -2};
    const size_t inputs = plan->tiling.group_inputs;
    const bool short_edges = has_short_edges(&plan->tiling);
    const float *weights =
        packed_part(operands, plan->packed.weights) + panel.first_slot * inputs * TAPS;
    for (size_t output = 0; output < panel.channels; output += LANES) {
        for (size_t input = 0; input < inputs; input += CHUNK) {
            const float *values = block->values + input / CHUNK * plan->tiling.values.chunk_step;
            const size_t channels = size_min(CHUNK, inputs - input);
            const size_t bytes = channels * TAPS * sizeof(vec);
            for (size_t y = 0; y < SIDE; y++) {
                row_functions[short_edges][size_min(y, ELSEWHERE)](&(struct row){
                    .weights = weights,
                    .values = values + y * SIDE * VALUE_STEP,
                    .scales = plan->scales[y],
                    .point = points[y],
                    .products = block->products + y * SIDE * PRODUCT_STEP + output,
                    .channels = channels,
                    .adds = input > 0,
                    .upcoming = (uintptr_t)weights + 2 * bytes + y * bytes / SIDE,
                });
            }
            weights += channels * TAPS * LANES;
        }
    }
}

/* A task is one panel of one block of one image. */
static void run(const struct tile_transforms *transforms, const struct compact_plan *plan,
                const struct operands *operands, size_t first, size_t end) {
    const size_t panels = plan->panels.count;
    for (size_t index = first / panels, task = first; task < end; index++) {
        struct block block;
        start_block(transforms, &plan->tiling, plan->blocks, index, operands, &block);
        block.group = 0;
        convoy_transform_inputs(&plan->tiling, operands, &block);
        for (; task < size_min(end, (index + 1) * panels); task++) {
            const struct panel panel = panel_at(&plan->panels, task - index * panels);
            multiply(plan, operands, &block, panel);
            convoy_transform_outputs(&plan->tiling, operands, &block, panel);
        }
    }
}

static size_t packed_bytes(const struct conv_kernel *self, const struct conv_filter *filter) {
    (void)self;
    return parts_of(filter).bytes;
}

/* To the GEMM's packer, the filters are pointwise ones with nine times the channels. */
static void pack(const struct conv_kernel *self, const struct conv_filter *filter,
                 const void *weights, const void *bias, void *packed) {
    (void)self;
    struct conv_filter flat = *filter;
    flat.channels *= TAPS;
    flat.height = flat.width = 1;
    const struct panel_layout vectors = lay_out_panels(&flat, 1, false);
    convoy_pack_bias(&vectors, bias, packed);
    convoy_pack_panels(&vectors, &flat, weights,
                       writable_part_at(packed, parts_of(filter).weights));
}

static struct compact_plan make_plan(const struct conv_kernel *self,
                                     const struct conv_problem *problem) {
    const struct conv_filter filter = filter_of(&problem->shape);
    struct compact_plan plan = {
        .tiling = cut_image(self->variant, problem),
        .panels = panels_of(&filter),
        .packed = parts_of(&filter),
    };
    plan.blocks = divide_up(plan.tiling.tiles, BLOCK_TILES);
    plan.tiling.products =
        (struct scratch_part){.place_step = PRODUCT_STEP, .tile_step = PRODUCT_TILE_STEP};
    plan.tiling.values = (struct scratch_part){
        .start = (size_t)SIDE * SIDE * PRODUCT_STEP,
        .place_step = VALUE_STEP,
        .tile_step = CHUNK,
        .chunk = CHUNK,
        .chunk_step = (size_t)SIDE * SIDE * VALUE_STEP,
    };
    return plan;
}

static COLD void write_plan(const struct conv_kernel *self, const struct conv_problem *problem,
                            const void *packed, void *memory) {
    (void)packed;
    struct compact_plan *plan = memory;
    *plan = make_plan(self, problem);
    /* The transforms are shortened ones, which expect the longer form's filter. A finite point's
     * row starts with its scale. */
    double matrix[MAX_POINTS][MAX_TAPS] = {0};
    axis_filter_matrix((struct tile_axis){{.outputs = 6, .taps = 3}, 1}, matrix);
    matrix[0][0] = 1;
    for (size_t y = 0; y < SIDE; y++) {
        for (size_t x = 0; x < SIDE; x++) {
            plan->scales[y][x] = (float)(matrix[y][0] * matrix[x][0]);
        }
    }
}

static COLD struct conv_needs needs(const struct conv_kernel *self,
                                    const struct conv_problem *problem) {
    enum {
        PRODUCTS = SIDE * SIDE * BLOCK_TILES,
        FILTER_STEPS = 4 * 6 + SIDE * 6,
        CYCLES_PER_ROW = 50,
        CYCLES_PER_TILE = 100,
        CYCLES_PER_TRANSFORMED_VECTOR = 4
    };
    const struct compact_plan plan = make_plan(self, problem);
    const struct scratch_part *values = &plan.tiling.values;
    const size_t blocks = problem->shape.batch * plan.blocks;
    const size_t inputs = problem->shape.channels, outputs = plan.panels.slots;
    const size_t filter_cycles = has_short_edges(&plan.tiling) ? 100 : 120;
    const size_t vector_cycles =
        inputs * filter_cycles + divide_up(inputs, CHUNK) * SIDE * CYCLES_PER_ROW;
    const size_t block_cycles =
        outputs / LANES * vector_cycles +
        divide_up(inputs + outputs, LANES) * PRODUCTS * CYCLES_PER_TRANSFORMED_VECTOR +
        (1 + plan.panels.count) * BLOCK_TILES * CYCLES_PER_TILE;
    return (struct conv_needs){
        .plan_bytes = sizeof plan,
        .scratch_bytes =
            (values->start + divide_up(inputs, CHUNK) * values->chunk_step) * sizeof(float),
        .tasks = blocks * plan.panels.count,
        .operations = (uint64_t)blocks * inputs * outputs * 2 * (PRODUCTS + FILTER_STEPS),
        .cycles = (double)blocks * (double)block_cycles +
                  cold_weight_cycles(problem, plan.packed.bytes) / 10,
    };
}

static const char *refuses(const struct conv_kernel *self, const struct conv_problem *problem) {
    (void)self;
    const convoy_conv_shape *shape = &problem->shape;
    if (shape->filter_height != 3 || shape->filter_width != 3) {
        return "the filter must be 3x3";
    }
    if (shape->stride_y != 1 || shape->stride_x != 1 || shape->groups != 1) {
        return "the stride and the groups must be 1";
    }
    return shape->channels > LONGEST_SUM
               ? "rounding over so many input channels would pass the error bound"
               : NULL;
}

static unsigned extras(const struct conv_kernel *self, const struct conv_problem *problem) {
    return tile_extras(((const struct tile_transforms *)self->variant)->forms[0].axis, problem);
}

DEFINE_KERNEL(winograd_4x4_3x3_compact, &TILE_TRANSFORMS(winograd_4x4_3x3_compact),
              .family = FAMILY_WINOGRAD, .error_bound = WINOGRAD_ERROR_BOUND, .exact = false);
