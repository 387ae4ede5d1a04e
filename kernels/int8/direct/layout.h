/* How the 8-bit direct kernels pack their weights and cut up a problem, for any instruction set.
 *
 * A window's taps go by filter row, column and channel. That order falls into runs of neighbours in
 * memory, and each run into steps: the taps that one lane multiplies at once. Where steps don't
 * divide a run, the last one has weights of zero for whatever lies beyond. A panel is
 *
 *     starting sums   [channel]
 *     weights         [step][channel][tap of the step]
 *
 * with its channels rounded up to whole vectors. A task is one panel of one band of rows. */
#ifndef CONVOY_KERNELS_INT8_DIRECT_LAYOUT_H
#define CONVOY_KERNELS_INT8_DIRECT_LAYOUT_H

#include "kernels/kernel.h"

/* A last step may read this far past a band's copy. Its weights are zero, but those bytes are
 * written all the same, or memory checkers would call the output uninitialised. */
enum {
    OVERRUN_BYTES = 4
};

/* What a kernel's tile is like. */
struct direct_tile {
    size_t pixels, vectors, lanes;
    size_t step_taps;
    size_t operand_bytes; /* of an input and of a weight: 1 or 2 */
    bool always_copies;   /* it cannot read the image as it is */
};

/* Each group has its own panels, and only its last can be narrower than the tile. */
struct byte_panels {
    size_t steps;
    size_t width;          /* the channels of a whole one */
    size_t group_channels; /* of the output */
    size_t per_group, count;
    size_t channel_bytes, group_bytes, bytes;
};

struct direct_plan {
    struct conv_problem problem; /* after stack_rows */
    struct byte_panels panels;
    size_t rows, columns; /* of the output, after the pool */
    size_t band_rows, bands;
    /* The rest describes what the tiles read: the image, or a copy of a band with its padding. */
    size_t copied_rows, copied_columns, copy_bytes; /* the last is 0 if there is no copy */
    size_t skip_y, skip_x;        /* the copy takes one in so many rows and columns */
    size_t row_step, column_step; /* in bytes */
    size_t down, across;          /* bytes from a window to the next, before the pool */
    size_t group_step;
    size_t pixel_offsets, step_offsets, plan_bytes; /* the tables that follow this struct */
};

struct byte_panels convoy_lay_out_byte_panels(const struct direct_tile *tile,
                                              const struct conv_filter *filter);

/* For a tile that multiplies `input - center` by `weight + lift`. */
struct operand_offsets {
    int center, lift;
};

void convoy_pack_byte_panels(const struct direct_tile *tile, const struct conv_filter *filter,
                             const int16_t *weights, const struct integer_bias *bias,
                             struct operand_offsets offsets, void *packed);

struct direct_plan convoy_plan_direct(const struct direct_tile *tile,
                                      const struct conv_problem *problem);

/* `plan` is at the start of `plan_bytes` bytes. */
void convoy_write_direct_tables(const struct direct_tile *tile, struct direct_plan *plan);

/* What a kernel's parts take, in cycles. */
struct tile_costs {
    double step;   /* one vector of one pixel */
    double store;  /* the same, in a layer that rounds once */
    double start;  /* of a tile, and its end */
    double copied; /* one input */
};

struct conv_needs convoy_direct_needs(const struct direct_tile *tile,
                                      const struct direct_plan *plan,
                                      const struct tile_costs *costs);

#endif
