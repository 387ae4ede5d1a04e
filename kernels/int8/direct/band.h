/* The loop of an 8-bit direct kernel over its bands and panels. layout.h describes the plan. */
#ifndef CONVOY_KERNELS_INT8_DIRECT_BAND_H
#define CONVOY_KERNELS_INT8_DIRECT_BAND_H

#include "kernels/int8/define.h"
#include "kernels/int8/direct/layout.h"

/* What the copy of a band holds for each input. */
enum copy_kind {
    COPY_BYTES,
    COPY_CENTRED, /* less 128, as a signed byte */
    COPY_WIDENED  /* in 16 bits */
};

/* One band of one image, and those of its panels that this thread is to do. */
struct byte_band {
    const struct direct_plan *plan;
    const struct operands *operands;
    size_t image, first_row, rows;
    size_t first_pixel, pixels; /* of the output, counted through the whole batch */
    size_t first_panel, end_panel;
    bool is_first, is_last; /* of this thread's */
};

/* The products of one panel with the windows of a band's pixels. */
struct products {
    const uint8_t *input;
    const uint32_t *pixel_offsets, *step_offsets; /* in bytes: a step's inputs are at their sum */
    size_t steps;
    const uint8_t *panel;
    size_t channel, channels; /* of the output: the first, and how many */
    /* What the tiles prefetch as they go. These are integers, since they may leave the buffer. */
    uintptr_t upcoming, upcoming_end;
};

/* The band of the task `*task`, which this moves on to the next band's first, or to `end`. */
struct byte_band SIMD_NAME(convoy_next_band)(const struct direct_plan *plan,
                                             const struct operands *operands, size_t first,
                                             size_t *task, size_t end);

/* Returns the corner of the band's first window: in the image, or at the start of the scratch. */
const uint8_t *SIMD_NAME(convoy_band_input)(const struct byte_band *band, enum copy_kind kind);

struct products SIMD_NAME(convoy_panel_products)(const struct byte_band *band, const uint8_t *input,
                                                 size_t panel);

/* Where a tile that will prefetch `bytes` starts. Once all is fetched, that is its own panel. */
ALWAYS_INLINE uintptr_t take_upcoming(struct products *products, size_t bytes) {
    const uintptr_t start = products->upcoming;
    products->upcoming += bytes;
    return start < products->upcoming_end ? start : (uintptr_t)products->panel;
}

#endif
