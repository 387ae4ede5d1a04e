/* LayerNormalization and its relatives, on rows of adjacent values. A task is a few rows, which
 * go side by side. Their sums are finished together, one row to a lane.
 *
 * The squares are taken after subtracting the mean, so a large mean cannot swamp the variance. The
 * mean of those differences is then the rounding error of the first mean, and corrects it. */
#include "core/size.h"
#include "kernels/tensor/functions.h"
#include "kernels/tensor/norms.h"

enum {
    ROWS_PER_TASK = REGISTERS / 4 < LANES ? REGISTERS / 4 : LANES,
    BLOCK_FLOATS = 128 * LANES /* a longer sum goes by blocks, or rounding errors would build up */
};

enum term {
    VALUES,
    MAGNITUDES,
    SQUARES
};

/* Of a row's values less a centre. */
struct sums {
    vec values, terms;
};

ALWAYS_INLINE void add_terms(struct sums *sums, vec x, enum term term) {
    sums->values += x;
    if (term == SQUARES) {
        sums->terms = vec_fma(x, x, sums->terms);
    } else {
        sums->terms += vec_max(-x, x);
    }
}

#define FOR_EACH_ROW(row)                                                                          \
    UNROLLED for (size_t row = 0; (row) < ROWS_PER_TASK; (row)++) if ((row) < rows)

ALWAYS_INLINE void add_vectors(const float *from, size_t stride, size_t rows, size_t lanes,
                               const vec *centres, enum term term, struct sums *sums) {
    static const float ones[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const vec used = vec_load_up_to(ones, lanes);
    FOR_EACH_ROW (row) {
        vec x = vec_load_up_to(from + row * stride, lanes);
        if (term == SQUARES) {
            x = lanes == LANES ? x - centres[row] : x - centres[row] * used;
        }
        add_terms(&sums[row], x, term);
    }
}

/* Lane i has the sums of row i. */
ALWAYS_INLINE struct sums sum_rows(const struct row_norm_params *p, const float *from, size_t rows,
                                   vec centre, enum term term) {
    struct sums total = {vec_zero(), vec_zero()};
    vec centres[ROWS_PER_TASK];
    FOR_EACH_ROW (row) {
        centres[row] = vec_broadcast(LANE(centre, row));
    }
    for (size_t i = 0; i < p->size;) {
        const size_t end = size_min(i + BLOCK_FLOATS, p->size);
        struct sums sums[ROWS_PER_TASK];
        FOR_EACH_ROW (row) {
            sums[row] = (struct sums){vec_zero(), vec_zero()};
        }
        for (; i + LANES <= end; i += LANES) {
            add_vectors(from + i, p->input_stride, rows, LANES, centres, term, sums);
        }
        if (i < end) {
            add_vectors(from + i, p->input_stride, rows, end - i, centres, term, sums);
            i = end;
        }
        vec values[ROWS_PER_TASK], terms[ROWS_PER_TASK];
        FOR_EACH_ROW (row) {
            values[row] = sums[row].values;
            terms[row] = sums[row].terms;
        }
        total.values += vec_sum_each(values, rows);
        total.terms += vec_sum_each(terms, rows);
    }
    return total;
}

/* A normalised value is (x - centre - drift) * factor. */
struct statistics {
    vec centre, drift, factor;
};

ALWAYS_INLINE struct statistics measure_rows(const struct row_norm_params *p, const float *from,
                                             size_t rows) {
    const float size = (float)p->size;
    struct statistics result = {vec_zero(), vec_zero(), vec_zero()};
    if (p->measure == ROW_DEVIATION) {
        result.centre = sum_rows(p, from, rows, vec_zero(), VALUES).values / size;
    }
    const struct sums sums = p->measure == ROW_L1 ? sum_rows(p, from, rows, vec_zero(), MAGNITUDES)
                                                  : sum_rows(p, from, rows, result.centre, SQUARES);
    if (p->measure == ROW_L1 || p->measure == ROW_L2) {
        vec length = sums.terms;
        if (p->measure == ROW_L2) {
            length = vec_sqrt(length);
        }
        result.factor = vec_choose(length == 0, vec_zero(), 1 / length);
        return result;
    }
    if (p->measure == ROW_DEVIATION) {
        result.drift = sums.values / size;
    }
    const vec variance = vec_positive_part(sums.terms / size - result.drift * result.drift);
    result.factor = 1 / vec_sqrt(variance + p->epsilon);
    return result;
}

/* A few rows on their way to the output. Each row's statistics are in every lane. */
struct scaling {
    const float *from;
    float *to;
    size_t from_stride, to_stride;
    vec centres[ROWS_PER_TASK], factors[ROWS_PER_TASK], offsets[ROWS_PER_TASK];
    vec min, max;
};

/* Loads all before it stores any. In place, a load would wait for a partial store next to it. */
ALWAYS_INLINE void scale_vectors(const struct scaling *by, size_t rows, size_t at, vec scale,
                                 vec shift, size_t lanes) {
    vec values[ROWS_PER_TASK];
    FOR_EACH_ROW (row) {
        const vec centred =
            vec_load_up_to(by->from + row * by->from_stride + at, lanes) - by->centres[row];
        values[row] = vec_fma(vec_fma(centred, by->factors[row], by->offsets[row]), scale, shift);
    }
    FOR_EACH_ROW (row) {
        vec_store_up_to(by->to + row * by->to_stride + at, vec_clamp(values[row], by->min, by->max),
                        lanes);
    }
}

/* `scales` starts at the first row's first. If there are more rows, they have the same ones. */
ALWAYS_INLINE void scale_rows(const struct row_norm_params *p, const struct scaling *by,
                              size_t rows, const float *scales) {
    const float *shifts = scales + p->scales;
    const size_t size = p->size, run = p->run;
    if (rows == 1 && run > 1) {
        for (size_t start = 0; start < size; start += run) {
            const vec scale = vec_broadcast(*scales++), shift = vec_broadcast(*shifts++);
            for (size_t i = 0; i < run; i += LANES) {
                scale_vectors(by, 1, start + i, scale, shift, run - i);
            }
        }
        return;
    }
    size_t i = 0;
    for (; i + LANES <= size; i += LANES) {
        scale_vectors(by, rows, i, vec_load(scales + i), vec_load(shifts + i), LANES);
    }
    if (i < size) {
        scale_vectors(by, rows, i, vec_load_up_to(scales + i, size - i),
                      vec_load_up_to(shifts + i, size - i), size - i);
    }
}

/* `rows` is a constant. */
ALWAYS_INLINE void normalize_rows(const struct row_norm_params *p, const struct operands *operands,
                                  size_t first, size_t rows) {
    const float *from = (const float *)operands->inputs[0] + first * p->input_stride;
    const struct statistics statistics = measure_rows(p, from, rows);
    if (p->result != GIVES_ROWS) {
        const vec means = statistics.centre + statistics.drift;
        vec_store_first((float *)operands->output + first,
                        p->result == GIVES_MEANS ? means : statistics.factor, rows);
        return;
    }
    struct scaling by;
    by.from = from;
    by.to = (float *)operands->output + first * p->size;
    by.from_stride = p->input_stride;
    by.to_stride = p->size;
    by.min = vec_broadcast(p->clamp.min);
    by.max = vec_broadcast(p->clamp.max);
    const vec offset = -statistics.drift * statistics.factor;
    FOR_EACH_ROW (row) {
        by.centres[row] = vec_broadcast(LANE(statistics.centre, row));
        by.factors[row] = vec_broadcast(LANE(statistics.factor, row));
        by.offsets[row] = vec_broadcast(LANE(offset, row));
    }
    const size_t first_scale = rows == 1 ? first * (p->size / p->run) % p->scales : 0;
    scale_rows(p, &by, rows, (const float *)operands->inputs[1] + first_scale);
    if (p->activation.kind != CONVOY_ACTIVATION_NONE) {
        const struct pixel_block block = {.rows = 1, .columns = 1, .channels = rows * p->size};
        SIMD_NAME(convoy_activate)(&p->activation, NULL, by.to, &block);
    }
}

/* Rows go together only if they have the same scales. */
static size_t task_rows(const struct row_norm_params *p) {
    return p->run == 1 && p->scales == p->size ? ROWS_PER_TASK : 1;
}

void SIMD_NAME(convoy_row_norm)(const void *params, const struct operands *operands, size_t first,
                                size_t end) {
    const struct row_norm_params *p = params;
    const size_t together = task_rows(p), last = size_min(end * together, p->rows);
    size_t row = first * together;
    for (; together > 1 && row + ROWS_PER_TASK <= last; row += ROWS_PER_TASK) {
        normalize_rows(p, operands, row, ROWS_PER_TASK);
    }
    for (; row < last; row++) {
        normalize_rows(p, operands, row, 1);
    }
}

struct tensor_needs SIMD_NAME(convoy_row_norm_needs)(const void *params) {
    const struct row_norm_params *p = params;
    return (struct tensor_needs){.tasks = divide_up(p->rows, task_rows(p)),
                                 .cycles = (double)(p->rows * p->size) * 2 * MOVE_CYCLES};
}
