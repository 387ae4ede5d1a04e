/* Pooling in two passes: down the window's rows into one padded line, and then along that line.
 * A window of k x k costs 2k loads in place of k * k. Both passes treat a line as plain floats, so
 * they fill the lanes however few the channels are.
 *
 * Long rows are cut into segments, so that the line stays in the first-level cache. A task is one
 * output row of one segment. */
#include "kernels/tensor/merge.h"
#include "kernels/tensor/window.h"

enum {
    LINE_FLOATS = 4096
};

/* The pixels of the padded input that `outputs` adjacent windows cover. */
static size_t line_pixels(const struct window *x, size_t outputs) {
    return size_add(size_mul(outputs - 1, x->stride), window_reach(x));
}

/* Output pixels in a full segment. Neighbouring segments both compute the pixels that their windows
 * share, so a segment is several windows long at least. */
static size_t segment_outputs(const struct pool_params *p) {
    const size_t pixels = size_max(LINE_FLOATS / p->channels, size_mul(6, window_reach(&p->x)));
    const size_t segments = divide_up(p->x.out_size, divide_up(pixels, p->x.stride));
    return divide_up(p->x.out_size, segments);
}

/* The last vector of the second pass may read past the line's end. */
static size_t line_floats(const struct pool_params *p) {
    return size_add(size_mul(line_pixels(&p->x, segment_outputs(p)), p->channels), LANES);
}

/* With a stride, a vector of the line holds the starts of `pixels` windows, with gaps between them.
 * A shuffle closes the gaps. */
struct packing {
    size_t pixels; /* zero where it does not apply */
    int32_t lanes[LANES];
};

static struct packing packing_of(const struct pool_params *p) {
    const size_t channels = p->channels, step = p->x.stride * channels;
    struct packing packing = {0};
    if (p->x.stride == 1 || channels > LANES || p->x.taps >= STRIP_FLOATS) {
        return packing;
    }
    for (; packing.pixels * step + channels <= LANES; packing.pixels++) {
        for (size_t i = 0; i < channels; i++) {
            packing.lanes[packing.pixels * channels + i] = (int32_t)(packing.pixels * step + i);
        }
    }
    return packing;
}

struct segment {
    size_t first_output, outputs;
    size_t first_column, columns; /* of the input */
    size_t padding;               /* pixels of the line before those */
    float *line;
    float *counts; /* for an average: how many columns each output float's window counts */
};

static void fill(float *to, size_t count, float value) {
    for (size_t i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* Only windows near the image's two edges count fewer than all their columns. */
static void count_columns(const struct pool_params *p, const struct segment *segment) {
    const size_t channels = p->channels, taps = p->x.taps;
    fill(segment->counts, segment->outputs * channels, (float)taps);
    for (int from_end = 0; from_end < 2; from_end++) {
        for (size_t i = 0; i < segment->outputs; i++) {
            const size_t at = from_end ? segment->outputs - 1 - i : i;
            const size_t counted =
                span_at(&p->x, segment->first_output + at, p->count_padding).counted;
            if (counted == taps) {
                break;
            }
            fill(segment->counts + at * channels, channels, (float)size_max(counted, 1));
        }
    }
}

/* Writes the parts of the scratch that all the segment's rows share. */
static struct segment begin_segment(const struct pool_params *p, size_t index, float *scratch,
                                    enum merge_op op) {
    const struct window *x = &p->x;
    const size_t first_output = index * segment_outputs(p);
    const size_t outputs = size_min(segment_outputs(p), x->out_size - first_output);
    const size_t start = first_output * x->stride, pixels = line_pixels(x, outputs);
    const size_t padding = size_min(size_max(start, x->pad_before) - start, pixels);
    const size_t first_column = size_min(size_max(start, x->pad_before) - x->pad_before, x->size);
    const size_t columns = size_min(pixels - padding, x->size - first_column);
    const struct segment segment = {
        first_output, outputs, first_column, columns, padding, scratch, scratch + line_floats(p)};
    fill(scratch, padding * p->channels, neutral_value(op));
    fill(scratch + (padding + columns) * p->channels,
         (pixels - padding - columns) * p->channels + LANES, neutral_value(op));
    if (op == MERGE_SUM) {
        count_columns(p, &segment);
    }
    return segment;
}

/* Each vector is stored whole, and the next overwrites its unused lanes. */
ALWAYS_INLINE void merge_and_pack(const float *from, size_t from_step, struct patch taps,
                                  const int32_t *lanes, float *to, size_t to_step, size_t room,
                                  size_t vectors, enum merge_op op) {
    vec merged[STRIP_VECTORS];
    UNROLLED
    for (size_t i = 0; i < vectors; i++) {
        merged[i] = vec_load(from + i * from_step);
    }
    for (size_t tap = 1; tap < taps.columns; tap++) {
        UNROLLED
        for (size_t i = 0; i < vectors; i++) {
            merged[i] =
                merge(merged[i], vec_load(from + i * from_step + tap * taps.column_step), op);
        }
    }
    UNROLLED
    for (size_t i = 0; i < vectors; i++) {
        vec_store_up_to(to + i * to_step, vec_shuffle(merged[i], lanes), room);
    }
}

ALWAYS_INLINE void slide_packed(const struct pool_params *p, struct packing packing,
                                const float *line, struct patch taps, float *to, size_t floats,
                                enum merge_op op) {
    const size_t to_step = packing.pixels * p->channels, from_step = to_step * p->x.stride;
    size_t done = 0;
    for (; done + (STRIP_VECTORS - 1) * to_step + LANES <= floats;
         done += STRIP_VECTORS * to_step) {
        merge_and_pack(line, from_step, taps, packing.lanes, to + done, to_step, LANES,
                       STRIP_VECTORS, op);
        line += STRIP_VECTORS * from_step;
    }
    for (; done < floats; done += to_step, line += from_step) {
        merge_and_pack(line, from_step, taps, packing.lanes, to + done, to_step, floats - done, 1,
                       op);
    }
}

/* The second pass. */
ALWAYS_INLINE void slide(const struct pool_params *p, const struct packing *packing,
                         const struct segment *segment, float *to, enum merge_op op) {
    const size_t channels = p->channels, floats = segment->outputs * channels;
    const struct patch taps = line_patch(p->x.taps, p->x.dilation * channels);
    if (packing->pixels > 0) {
        slide_packed(p, *packing, segment->line, taps, to, floats, op);
        return;
    }
    const size_t run = p->x.stride == 1 ? floats : channels; /* adjacent in the line too */
    for (size_t done = 0; done < floats; done += run) {
        const float *from = segment->line + done * p->x.stride;
        if (run == channels && p->x.dilation == 1 && p->x.taps >= STRIP_FLOATS) {
            convoy_merge_pixels(from, p->x.taps, to + done, channels, op, 1);
        } else {
            merge_patch(from, taps, to + done, run, op, 1);
        }
    }
}

static void divide(float *sums, const float *counts, float rows, size_t floats) {
    size_t i = 0;
    for (; i + LANES <= floats; i += LANES) {
        vec_store(sums + i, vec_load(sums + i) / (vec_load(counts + i) * rows));
    }
    if (i < floats) {
        const size_t rest = floats - i;
        vec_store_first(sums + i,
                        vec_load_first(sums + i, rest) / (vec_load_first(counts + i, rest) * rows),
                        rest);
    }
}

ALWAYS_INLINE void pool(struct pool_params p, const struct operands *operands, size_t first,
                        size_t end, enum merge_op op) {
    const size_t channels = p.channels, row_floats = p.x.size * channels;
    const size_t rows = p.batch * p.y.out_size;
    const struct packing packing = packing_of(&p);
    for (size_t task = first; task < end;) {
        const struct segment segment = begin_segment(&p, task / rows, operands->scratch, op);
        for (size_t row = task % rows; row < rows && task < end; row++, task++) {
            const struct span y = span_at(&p.y, row % p.y.out_size, p.count_padding);
            const float *from = (const float *)operands->inputs[0] +
                                (row / p.y.out_size * p.y.size + y.first) * row_floats;
            float *to =
                (float *)operands->output + (row * p.x.out_size + segment.first_output) * channels;
            merge_patch(from + segment.first_column * channels,
                        line_patch(y.taps, p.y.dilation * row_floats),
                        segment.line + segment.padding * channels, segment.columns * channels, op,
                        1);
            slide(&p, &packing, &segment, to, op);
            if (op == MERGE_SUM) {
                divide(to, segment.counts, (float)size_max(y.counted, 1),
                       segment.outputs * channels);
            }
        }
    }
}

void SIMD_NAME(convoy_separable_max_pool)(const void *params, const struct operands *operands,
                                          size_t first, size_t end) {
    pool(*(const struct pool_params *)params, operands, first, end, MERGE_MAX);
}

void SIMD_NAME(convoy_separable_average_pool)(const void *params, const struct operands *operands,
                                              size_t first, size_t end) {
    pool(*(const struct pool_params *)params, operands, first, end, MERGE_SUM);
}

/* The vectors that the second pass merges for one segment. */
static double slid_vectors(const struct pool_params *p, size_t outputs) {
    const size_t packed = packing_of(p).pixels;
    if (packed > 0) {
        return (double)divide_up(outputs, packed);
    }
    if (p->x.stride == 1 || (p->x.dilation == 1 && p->x.taps >= STRIP_FLOATS)) {
        return (double)divide_up(outputs * p->channels, LANES);
    }
    return (double)(outputs * (1 + divide_up(p->channels, LANES)));
}

static struct tensor_needs needs(const struct pool_params *p, enum merge_op op) {
    enum {
        MOST_LINE_FLOATS = 1 << 22, /* beyond that, the direct kernel does without scratch */
        ROW_CYCLES = 60
    };
    const size_t outputs = segment_outputs(p), line = line_floats(p);
    const size_t tasks = divide_up(p->x.out_size, outputs) * p->batch * p->y.out_size;
    if (line > MOST_LINE_FLOATS) {
        return (struct tensor_needs){.tasks = tasks, .cycles = INFINITY};
    }
    const double down = (double)(size_min(p->y.taps, p->y.size) + 1) * (double)line / LANES;
    const double along = (double)(p->x.taps + (op == MERGE_MAX ? 1 : 2)) * slid_vectors(p, outputs);
    return (struct tensor_needs){
        .tasks = tasks,
        .scratch_bytes = (line + (op == MERGE_MAX ? 0 : outputs * p->channels)) * sizeof(float),
        .cycles = (double)tasks * (ROW_CYCLES + down + along) + pool_fetch_cycles(p),
    };
}

struct tensor_needs SIMD_NAME(convoy_separable_max_pool_needs)(const void *params) {
    return needs(params, MERGE_MAX);
}

struct tensor_needs SIMD_NAME(convoy_separable_average_pool_needs)(const void *params) {
    return needs(params, MERGE_SUM);
}
