/* The product of two matrices that are both computed at run time. A block of the right one is
 * packed into panels in the scratch, and the convolutions' GEMM tile does the multiplying. It reads
 * the left one in place, through offset tables, so that may be transposed.
 *
 * A task is one block of rows and columns of one product. */
#include "kernels/gemm/gemm.h"
#include "kernels/tensor/cursor.h"

enum {
    PANEL_COLUMNS = GEMM_BEST_VECTORS * LANES,
    BLOCK_COLUMNS = REGISTERS == 32 ? 256 : 128,
    BLOCK_ROWS = 48,
    BLOCK_DEPTH = 512,
    /* Longer sums are cut into parts of this depth, which are added in double precision. */
    PART_DEPTH = 16 * BLOCK_DEPTH
};

/* Some rows and columns of one product, summed over some of the depth. */
struct block {
    const float *left, *right;
    float *out;
    size_t out_stride;
    size_t rows, columns, depth;
};

struct workspace {
    uint32_t row_offsets[BLOCK_ROWS], depth_offsets[BLOCK_DEPTH];
    float *panels;
    float *part; /* these two are one block of the output, for long sums */
    double *totals;
};

static size_t panel_floats(const struct matmul_params *p) {
    return round_up(size_min(p->columns, BLOCK_COLUMNS), CACHE_LINE / sizeof(float)) *
           size_min(p->depth, BLOCK_DEPTH);
}

static size_t part_floats(const struct matmul_params *p) {
    return p->depth > PART_DEPTH ? BLOCK_ROWS * size_min(p->columns, BLOCK_COLUMNS) : 0;
}

/* The last panel is only as many vectors wide as its columns need. */
static size_t panel_width(size_t columns, size_t first) {
    return round_up(size_min(PANEL_COLUMNS, columns - first), LANES);
}

/* Reads whole rows in turn, which the hardware prefetches well. */
static void pack_rows(const float *from, size_t stride, size_t depth, size_t columns,
                      float *panels) {
    const size_t whole = columns - columns % PANEL_COLUMNS,
                 last_width = round_up(columns - whole, LANES);
    for (size_t k = 0; k < depth; k++, from += stride) {
        for (size_t first = 0; first < whole; first += PANEL_COLUMNS) {
            UNROLLED
            for (size_t i = 0; i < PANEL_COLUMNS; i += LANES) {
                vec_store(panels + first * depth + k * PANEL_COLUMNS + i,
                          vec_load(from + first + i));
            }
        }
        for (size_t i = 0; i < last_width; i += LANES) {
            vec_store(panels + whole * depth + k * last_width + i,
                      vec_load_up_to(from + whole + i, columns - whole - i));
        }
    }
}

static void pack_columns(const float *from, size_t stride, size_t depth, size_t columns,
                         float *panels) {
    for (size_t first = 0; first < columns; first += PANEL_COLUMNS) {
        const size_t count = size_min(PANEL_COLUMNS, columns - first),
                     width = panel_width(columns, first);
        float *panel = panels + first * depth;
        for (size_t k = 0; count < width && k < depth; k++) {
            vec_store(panel + (k + 1) * width - LANES, vec_zero());
        }
        SIMD_NAME(convoy_transpose)(from + first * stride, stride, panel, width, count, depth);
    }
}

static void pack(const struct matmul_params *p, const float *from, size_t depth, size_t columns,
                 float *panels) {
    if (p->right.column == 1) {
        pack_rows(from, p->right.row, depth, columns, panels);
    } else {
        pack_columns(from, p->right.column, depth, columns, panels);
    }
    for (size_t i = 0; p->scale != 1 && i < depth * round_up(columns, LANES); i += LANES) {
        vec_store(panels + i, vec_load(panels + i) * p->scale);
    }
}

/* Multiplies by the packed panels. With `adds`, the output already holds part of each sum. */
static void multiply_packed(const struct matmul_params *p, const struct workspace *space,
                            struct block block, bool adds) {
    struct gemm gemm = {.pixel_offsets = space->row_offsets,
                        .tap_offsets = space->depth_offsets,
                        .taps = block.depth};
    for (size_t row = 0; row < block.rows; row += gemm.pixels) {
        gemm.input = block.left + row * p->left.row;
        gemm.pixels = size_min(BLOCK_ROWS, block.rows - row);
        for (size_t first = 0; first < block.columns; first += PANEL_COLUMNS) {
            gemm.weights = space->panels + first * block.depth;
            gemm.channels = size_min(PANEL_COLUMNS, block.columns - first);
            gemm.store = plain_store(block.out + row * block.out_stride + first, block.out_stride);
            gemm.store.residual = adds ? gemm.store.output : NULL;
            convoy_gemm(&gemm);
        }
    }
}

static struct block depth_range(const struct matmul_params *p, struct block block, size_t first,
                                size_t most) {
    block.left += first * p->left.column;
    block.right += first * p->right.row;
    block.depth = size_min(most, block.depth - first);
    return block;
}

static void multiply(const struct matmul_params *p, const struct workspace *space,
                     struct block block) {
    for (size_t k = 0; k < block.depth; k += BLOCK_DEPTH) {
        const struct block range = depth_range(p, block, k, BLOCK_DEPTH);
        pack(p, range.right, range.depth, range.columns, space->panels);
        multiply_packed(p, space, range, k > 0);
    }
}

/* For at most BLOCK_ROWS rows. */
static void multiply_in_parts(const struct matmul_params *p, const struct workspace *space,
                              struct block block) {
    const size_t count = block.rows * block.columns;
    memset(space->totals, 0, count * sizeof(double));
    for (size_t k = 0; k < block.depth; k += PART_DEPTH) {
        struct block part = depth_range(p, block, k, PART_DEPTH);
        part.out = space->part;
        part.out_stride = block.columns;
        multiply(p, space, part);
        for (size_t i = 0; i < count; i++) {
            space->totals[i] += space->part[i];
        }
    }
    for (size_t row = 0; row < block.rows; row++) {
        for (size_t column = 0; column < block.columns; column++) {
            block.out[row * block.out_stride + column] =
                (float)space->totals[row * block.columns + column];
        }
    }
}

static void prepare(const struct matmul_params *p, float *scratch, struct workspace *space) {
    for (size_t row = 0; row < size_min(p->rows, BLOCK_ROWS); row++) {
        space->row_offsets[row] = (uint32_t)(row * p->left.row);
    }
    for (size_t k = 0; k < size_min(p->depth, BLOCK_DEPTH); k++) {
        space->depth_offsets[k] = (uint32_t)(k * p->left.column);
    }
    space->panels = scratch;
    space->part = scratch + panel_floats(p);
    space->totals = (double *)(void *)(space->part + part_floats(p));
}

void SIMD_NAME(convoy_matmul)(const void *params, const struct operands *operands, size_t first,
                              size_t end) {
    const struct matmul_params *p = params;
    const size_t row_blocks = divide_up(p->rows, BLOCK_ROWS);
    const size_t per_product = row_blocks * divide_up(p->columns, BLOCK_COLUMNS);
    if (per_product == 0) { /* the output is empty */
        return;
    }
    const bool long_sums = p->depth > PART_DEPTH;
    struct workspace space;
    prepare(p, operands->scratch, &space);
    struct cursor at = cursor_at(&p->walk, first / per_product);
    for (size_t task = first, within = first % per_product; task < end;) {
        /* Tasks with the same columns are done together, so that those are packed only once. */
        const size_t tasks = long_sums ? 1 : size_min(end - task, row_blocks - within % row_blocks);
        const size_t row = within % row_blocks * BLOCK_ROWS,
                     column = within / row_blocks * BLOCK_COLUMNS;
        const struct block block = {
            .left = (const float *)operands->inputs[0] + at.offsets[A] + row * p->left.row,
            .right = (const float *)operands->inputs[1] + at.offsets[B] + column * p->right.column,
            .out = (float *)operands->output + at.offsets[OUT] + row * p->columns + column,
            .out_stride = p->columns,
            .rows = size_min(tasks * BLOCK_ROWS, p->rows - row),
            .columns = size_min(BLOCK_COLUMNS, p->columns - column),
            .depth = p->depth,
        };
        (long_sums ? multiply_in_parts : multiply)(p, &space, block);
        task += tasks;
        within += tasks;
        if (within == per_product) {
            within = 0;
            advance(&at, &p->walk, p->walk.rank);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_matmul_needs)(const void *params) {
    const struct matmul_params *p = params;
    const size_t products = (size_t)walk_count(&p->walk);
    const double vectors = (double)divide_up(p->columns, LANES) * (double)p->depth;
    return (struct tensor_needs){
        .tasks = products * divide_up(p->rows, BLOCK_ROWS) * divide_up(p->columns, BLOCK_COLUMNS),
        .scratch_bytes =
            panel_floats(p) * sizeof(float) + part_floats(p) * (sizeof(float) + sizeof(double)),
        .cycles = (double)products * (100 + vectors * ((double)p->rows / 2 + LANES * MOVE_CYCLES)),
    };
}
