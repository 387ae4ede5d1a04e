/* Softmax from bytes to bytes. The exponentials come from a table, and are added one by one, so
 * that no instruction set changes their sum. A task is as many rows as make TASK_VALUES. */
#include "kernels/simd/integers.h"
#include "kernels/tensor/quantized.h"

enum {
    TASK_VALUES = 32 * LANES,
    MOST_ROWS = TASK_VALUES / 4
};

static size_t task_rows(const struct softmax_int8_params *p) {
    return size_min(divide_up(TASK_VALUES, p->size), MOST_ROWS);
}

static float look_up_row(const struct softmax_int8_params *p, const uint8_t *restrict from,
                         const float *restrict table, float *restrict to) {
    uint8_t largest = p->finds_maximum ? 0 : UINT8_MAX;
    for (size_t i = 0; p->finds_maximum && i < p->size; i++) {
        largest = from[i] > largest ? from[i] : largest;
    }
    table += UINT8_MAX - largest;
    float sums[4] = {0};
    size_t at = 0;
    for (; at + 4 <= p->size; at += 4) {
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            sums[i] += to[at + i] = table[from[at + i]];
        }
    }
    for (; at < p->size; at++) {
        sums[0] += to[at] = table[from[at]];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void round_values(const float *from, uint8_t *to, size_t count, struct byte_range range) {
    const struct byte_limits limits = byte_limits_of(range);
    size_t at = 0;
    for (; at + sizeof(ivec) <= count; at += sizeof(ivec)) {
        vec values[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            values[i] = vec_load(from + at + i * LANES);
        }
        ivec_store(to + at, round_to_bytes(values, &limits));
    }
    for (; at < count; at++) {
        to[at] = (uint8_t)(round_into(range, from[at]) + range.zero_point);
    }
}

void SIMD_NAME(convoy_softmax_int8)(const void *params, const struct operands *operands,
                                    size_t first, size_t end) {
    const struct softmax_int8_params p = *(const struct softmax_int8_params *)params;
    const size_t together = task_rows(&p);
    float *values = operands->scratch, factors[MOST_ROWS];
    for (size_t row = first * together; row < end * together; row += together) {
        const size_t rows = size_min(together, p.rows - row);
        for (size_t i = 0; i < rows; i++) {
            const uint8_t *from = (const uint8_t *)operands->inputs[0] + (row + i) * p.size;
            factors[i] =
                p.numbers.a_scale / look_up_row(&p, from, operands->inputs[1], values + i * p.size);
        }
        for (size_t i = 0; i < rows; i++) {
            for (size_t at = i * p.size, stop = at + p.size; at < stop; at += LANES) {
                const vec value = vec_load_up_to(values + at, stop - at);
                vec_store_up_to(values + at, value * vec_broadcast(factors[i]), stop - at);
            }
        }
        round_values(values, (uint8_t *)operands->output + row * p.size, rows * p.size,
                     p.numbers.range);
    }
}

struct tensor_needs SIMD_NAME(convoy_softmax_int8_needs)(const void *params) {
    const struct softmax_int8_params *p = params;
    return (struct tensor_needs){.tasks = divide_up(p->rows, task_rows(p)),
                                 .scratch_bytes =
                                     size_min(task_rows(p), p->rows) * p->size * sizeof(float),
                                 .cycles = (double)(p->rows * p->size) * FUNCTION_CYCLES};
}
