/* LayerNormalization and its relatives, on rows of adjacent values. A task is a few rows, whose
 * sums are finished together, one row to a lane.
 *
 * The squares are taken after subtracting the mean, so a large mean cannot swamp the variance. The
 * mean of those differences is then the rounding error of the first mean, and corrects it. */
#include "core/size.h"
#include "kernels/tensor/norms.h"
#include "kernels/tensor/vec_math.h"

enum {
    ROWS_PER_TASK = LANES < 8 ? LANES : 8,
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

ALWAYS_INLINE struct sums sum_row(const float *row, size_t size, float centre, enum term term) {
    static const float ones[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    struct sums total = {vec_zero(), vec_zero()};
    const size_t whole = size - size % LANES;
    for (size_t i = 0; i < whole;) {
        struct sums block = {vec_zero(), vec_zero()};
        for (const size_t end = size_min(i + BLOCK_FLOATS, whole); i < end; i += LANES) {
            add_terms(&block, vec_load(row + i) - centre, term);
        }
        total = (struct sums){total.values + block.values, total.terms + block.terms};
    }
    if (whole < size) {
        const vec centres = vec_load_first(ones, size - whole) * centre;
        add_terms(&total, vec_load_first(row + whole, size - whole) - centres, term);
    }
    return total;
}

/* Lane i has the sums of row i. */
ALWAYS_INLINE struct sums sum_rows(const struct row_norm_params *p, const float *from, size_t rows,
                                   vec centres, enum term term) {
    vec values[ROWS_PER_TASK] = {0}, terms[ROWS_PER_TASK] = {0};
    for (size_t row = 0; row < rows; row++) {
        const struct sums sums = sum_row(from + row * p->input_stride, p->size, centres[row], term);
        values[row] = sums.values;
        if (term != VALUES) {
            terms[row] = sums.terms;
        }
    }
    return (struct sums){vec_sum_each(values, ROWS_PER_TASK), vec_sum_each(terms, ROWS_PER_TASK)};
}

/* A normalised value is (x - centre - drift) * factor. */
struct statistics {
    vec centre, drift, factor;
};

static struct statistics measure_rows(const struct row_norm_params *p, const float *from,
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
            length = SLEEF_OF(sqrt, , length);
        }
        result.factor = BY_LANE(row, length[row] == 0 ? 0 : 1 / length[row]);
        return result;
    }
    if (p->measure == ROW_DEVIATION) {
        result.drift = sums.values / size;
    }
    const vec variance = vec_positive_part(sums.terms / size - result.drift * result.drift);
    result.factor = 1 / SLEEF_OF(sqrt, , variance + p->epsilon);
    return result;
}

/* One row's statistics in every lane, and the limits of its results. */
struct scaling {
    vec centre, factor, offset, min, max;
};

ALWAYS_INLINE void scale_vector(const struct scaling *by, const float *from, float *to, vec scale,
                                vec shift, size_t lanes) {
    const vec normal = vec_fma(vec_load_up_to(from, lanes) - by->centre, by->factor, by->offset);
    vec_store_up_to(to, vec_clamp(vec_fma(normal, scale, shift), by->min, by->max), lanes);
}

static void scale_each(struct scaling by, const float *from, float *to, size_t size,
                       const float *scales, const float *shifts) {
    size_t i = 0;
    for (; i + LANES <= size; i += LANES) {
        scale_vector(&by, from + i, to + i, vec_load(scales + i), vec_load(shifts + i), LANES);
    }
    if (i < size) {
        scale_vector(&by, from + i, to + i, vec_load_first(scales + i, size - i),
                     vec_load_first(shifts + i, size - i), size - i);
    }
}

static void scale_runs(struct scaling by, const float *from, float *to, size_t size, size_t run,
                       const float *scales, const float *shifts) {
    for (size_t start = 0; start < size; start += run) {
        const vec scale = vec_broadcast(*scales++), shift = vec_broadcast(*shifts++);
        for (size_t i = 0; i < run; i += LANES) {
            scale_vector(&by, from + start + i, to + start + i, scale, shift, run - i);
        }
    }
}

static void write_rows(const struct row_norm_params *p, const struct operands *operands,
                       size_t first, size_t rows, const struct statistics *statistics) {
    const float *from = (const float *)operands->inputs[0] + first * p->input_stride;
    float *to = (float *)operands->output + first * p->size;
    const size_t scales_per_row = p->size / p->run;
    size_t first_scale = first * scales_per_row % p->scales;
    for (size_t row = 0; row < rows; row++, from += p->input_stride, to += p->size) {
        const float *scales = (const float *)operands->inputs[1] + first_scale;
        const struct scaling by = {
            .centre = vec_broadcast(statistics->centre[row]),
            .factor = vec_broadcast(statistics->factor[row]),
            .offset = vec_broadcast(-statistics->drift[row] * statistics->factor[row]),
            .min = vec_broadcast(p->clamp.min),
            .max = vec_broadcast(p->clamp.max)};
        if (p->run == 1) {
            scale_each(by, from, to, p->size, scales, scales + p->scales);
        } else {
            scale_runs(by, from, to, p->size, p->run, scales, scales + p->scales);
        }
        if (p->activation.kind != CONVOY_ACTIVATION_NONE) {
            const struct pixel_block block = {.rows = 1, .columns = 1, .channels = p->size};
            SIMD_NAME(convoy_activate)(&p->activation, NULL, to, &block);
        }
        first_scale = first_scale + scales_per_row < p->scales ? first_scale + scales_per_row : 0;
    }
}

void SIMD_NAME(convoy_row_norm)(const void *params, const struct operands *operands, size_t first,
                                size_t end) {
    const struct row_norm_params *p = params;
    for (size_t row = first * ROWS_PER_TASK; row < end * ROWS_PER_TASK; row += ROWS_PER_TASK) {
        const size_t rows = size_min(ROWS_PER_TASK, p->rows - row);
        const struct statistics statistics =
            measure_rows(p, (const float *)operands->inputs[0] + row * p->input_stride, rows);
        if (p->result == GIVES_ROWS) {
            write_rows(p, operands, row, rows, &statistics);
        } else {
            const vec means = statistics.centre + statistics.drift;
            vec_store_first((float *)operands->output + row,
                            p->result == GIVES_MEANS ? means : statistics.factor, rows);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_row_norm_needs)(const void *params) {
    const struct row_norm_params *p = params;
    return (struct tensor_needs){.tasks = divide_up(p->rows, ROWS_PER_TASK),
                                 .cycles = (double)(p->rows * p->size) * 2 * MOVE_CYCLES};
}
