#include "kernels/int8/direct/band.h"

#include "kernels/direct/stacking.h"

struct byte_band SIMD_NAME(convoy_next_band)(const struct direct_plan *plan,
                                             const struct operands *operands, size_t first,
                                             size_t *task, size_t end) {
    const size_t panels = plan->panels.count, index = *task / panels;
    struct byte_band band = {
        .plan = plan,
        .operands = operands,
        .image = index / plan->bands,
        .first_row = index % plan->bands * plan->band_rows,
        .first_panel = *task - index * panels,
        .end_panel = size_min(panels, end - index * panels),
        .is_first = *task == first,
    };
    band.rows = size_min(plan->band_rows, plan->rows - band.first_row);
    band.first_pixel = (band.image * plan->rows + band.first_row) * plan->columns;
    band.pixels = band.rows * plan->columns;
    *task = index * panels + band.end_panel;
    band.is_last = *task == end;
    return band;
}

/* A constant `count` makes this a few vector instructions. */
ALWAYS_INLINE void copy_few(uint8_t *restrict to, const uint8_t *restrict from, size_t count,
                            bool widens, uint8_t flip) {
    if (IS_CONSTANT(count) && count == (widens ? 2 : 4) * LANES) {
        ivec_store(to, widens ? (ivec)wvec_load_bytes(from)
                              : ivec_load(from) ^ flip * UINT32_C(0x01010101));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (widens) {
            ((uint16_t *)(void *)to)[i] = from[i];
        } else {
            to[i] = from[i] ^ flip;
        }
    }
}

/* Pixels of `count` inputs each, which lie one after another in the copy. */
struct pixel_run {
    const uint8_t *from;
    size_t stride, pixels, count;
};

/* A pixel has at least `chunk` inputs. Its last chunk overlaps the one before. */
ALWAYS_INLINE void copy_in_chunks(uint8_t *to, struct pixel_run run, size_t chunk, bool widens,
                                  uint8_t flip) {
    const size_t bytes = widens ? 2 : 1, last = run.count - chunk;
    for (size_t pixel = 0; pixel < run.pixels; pixel++, to += run.count * bytes) {
        const uint8_t *from = run.from + pixel * run.stride;
        for (size_t i = 0; i < last; i += chunk) {
            copy_few(to + i * bytes, from + i, chunk, widens, flip);
        }
        copy_few(to + last * bytes, from + last, chunk, widens, flip);
    }
}

ALWAYS_INLINE void copy_as(uint8_t *to, struct pixel_run run, bool widens, uint8_t flip) {
    const size_t vector = (size_t)(widens ? 2 : 4) * LANES;
    if (run.count >= vector) {
        copy_in_chunks(to, run, vector, widens, flip);
    } else if (vector > 16 && run.count >= 16) {
        copy_in_chunks(to, run, 16, widens, flip);
    } else {
        copy_in_chunks(to, run, 1, widens, flip);
    }
}

static NEVER_INLINE void copy_pixels(uint8_t *to, struct pixel_run run, enum copy_kind kind) {
    if (run.stride == run.count && run.pixels > 0) {
        run.count *= run.pixels;
        run.pixels = 1;
    }
    if (kind == COPY_WIDENED) {
        copy_as(to, run, true, 0);
    } else {
        copy_as(to, run, false, kind == COPY_CENTRED ? 0x80 : 0);
    }
}

static void fill_padding(uint8_t *to, size_t bytes, uint8_t zero_point, enum copy_kind kind) {
    if (kind != COPY_WIDENED || zero_point == 0) {
        memset(to, kind == COPY_CENTRED ? zero_point ^ 0x80 : zero_point, bytes);
        return;
    }
    const ivec pairs = ivec_broadcast(zero_point * UINT32_C(0x00010001));
    size_t done = 0;
    for (; done + sizeof pairs <= bytes; done += sizeof pairs) {
        ivec_store(to + done, pairs);
    }
    memcpy(to + done, &pairs, bytes - done);
}

const uint8_t *SIMD_NAME(convoy_band_input)(const struct byte_band *band, enum copy_kind kind) {
    const struct direct_plan *plan = band->plan;
    const struct conv_problem *problem = &plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const uint8_t *image = input_bytes(problem, band->operands, band->image);
    const size_t top = band->first_row * problem->pool_height * shape->stride_y;
    const size_t stride = problem->input_stride;
    if (plan->copy_bytes == 0) {
        return image + top * plan->row_step;
    }
    uint8_t *copy = band->operands->scratch;
    const size_t rows = band_input_rows(problem, band->rows);
    if (is_pointwise(problem)) {
        copy_pixels(copy, (struct pixel_run){image + top * stride, stride, rows, shape->channels},
                    kind);
        memset(copy + rows * plan->row_step, 0, OVERRUN_BYTES);
        return copy;
    }
    const uint8_t zero_point = numbers_of(problem, band->operands)->input_zero_point;
    const struct overlap columns =
        overlap_of(0, plan->copied_columns, shape->pad_left, shape->width);
    /* The padding between two rows' pixels is filled at once. */
    uint8_t *row_start = copy, *filled = copy;
    for (size_t row = 0; row < rows; row += plan->skip_y, row_start += plan->row_step) {
        const size_t y = top + row - shape->pad_top; /* wraps around above the image */
        if (y < shape->height) {
            uint8_t *to = row_start + columns.before * plan->column_step;
            fill_padding(filled, (size_t)(to - filled), zero_point, kind);
            copy_pixels(to,
                        (struct pixel_run){image + y * shape->width * stride, plan->skip_x * stride,
                                           columns.inside, shape->channels},
                        kind);
            filled = to + columns.inside * plan->column_step;
        }
    }
    fill_padding(filled, (size_t)(row_start - filled), zero_point, kind);
    memset(row_start, 0, OVERRUN_BYTES);
    return copy;
}

/* The input that the next band reads and this one does not, unless most of it is other channels. */
static void fetch_next_input(const struct byte_band *band, size_t share, size_t shares,
                             struct products *products) {
    const struct conv_problem *problem = &band->plan->problem;
    const convoy_conv_shape *shape = &problem->shape;
    const size_t step = problem->pool_height * shape->stride_y;
    const size_t row_bytes = shape->width * problem->input_stride;
    const struct overlap rows =
        overlap_of(band->first_row * step + band_input_rows(problem, band->rows),
                   band->plan->band_rows * step, shape->pad_top, shape->height);
    if (problem->input_stride <= 4 * shape->channels) {
        const size_t bytes = rows.inside * row_bytes / shares;
        products->upcoming = (uintptr_t)input_bytes(problem, band->operands, band->image) +
                             rows.source * row_bytes + share * bytes;
        products->upcoming_end = products->upcoming + bytes;
    }
}

/* As in gemm/upcoming.h: weights that are not in the cache come first, and then the next input. */
static void choose_upcoming(const struct byte_band *band, size_t panel, struct products *products) {
    const struct byte_panels *panels = &band->plan->panels;
    const bool weights_far = !stays_near(&band->plan->problem, panels->bytes);
    size_t bytes = panels->width * panels->channel_bytes;
    if (panel + 1 < band->end_panel && (weights_far || band->is_first)) {
        products->upcoming = (uintptr_t)products->panel +
                             round_up(products->channels, LANES) * panels->channel_bytes;
    } else if (!band->is_last && weights_far) {
        products->upcoming = (uintptr_t)band->operands->inputs[CONV_PACKED];
    } else if (!band->is_last) {
        fetch_next_input(band, band->is_first ? 0 : panel, band->is_first ? 1 : panels->count,
                         products);
        return;
    } else if (panel + 1 == band->end_panel && band->operands->inputs[CONV_NEXT_WEIGHTS]) {
        products->upcoming = (uintptr_t)band->operands->inputs[CONV_NEXT_WEIGHTS];
        bytes = NEXT_WEIGHTS_BYTES;
    } else {
        return;
    }
    products->upcoming_end = products->upcoming + bytes;
}

struct products SIMD_NAME(convoy_panel_products)(const struct byte_band *band, const uint8_t *input,
                                                 size_t panel) {
    const struct direct_plan *plan = band->plan;
    const struct byte_panels *panels = &plan->panels;
    const size_t group = panel < panels->per_group ? 0 : panel / panels->per_group;
    const size_t first = (panel - group * panels->per_group) * panels->width;
    struct products products = {
        .input = input + group * plan->group_step,
        .pixel_offsets = part_at(plan, plan->pixel_offsets),
        .step_offsets = part_at(plan, plan->step_offsets),
        .steps = panels->steps,
        .panel = part_at(band->operands->inputs[CONV_PACKED],
                         group * panels->group_bytes + first * panels->channel_bytes),
        .channel = group * panels->group_channels + first,
        .channels = size_min(panels->width, panels->group_channels - first),
    };
    if (PREFETCHES) {
        choose_upcoming(band, panel, &products);
    }
    return products;
}
