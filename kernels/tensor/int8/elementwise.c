/* Tables, sums and products of 8-bit tensors. */
#include "kernels/tensor/int8/runs.h"

static void look_up(const uint8_t *from, const uint8_t *table, uint8_t *to, size_t count) {
    for (size_t i = 0; i < count; i += sizeof(ivec)) {
        ivec_store(to + i, look_up_bytes(ivec_load(from + i), table));
    }
}

enum formula {
    RESCALE,
    ADD,
    MULTIPLY
};

ALWAYS_INLINE void combine(struct rescaling numbers, struct byte_run run, enum formula formula) {
    const struct byte_limits limits = byte_limits_of(numbers.range);
    const ivec a_zero = ivec_broadcast(numbers.a_zero_point);
    const ivec b_zero = ivec_broadcast(numbers.b_zero_point);
    const vec a_scale = vec_broadcast(numbers.a_scale), b_scale = vec_broadcast(numbers.b_scale);
    for (size_t at = 0; at < run.count; at += sizeof(ivec)) {
        vec values[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            const vec a = vec_of_ivec(ivec_load_bytes(run.a + at + i * LANES) - a_zero);
            values[i] = a * a_scale;
            if (formula != RESCALE) {
                const vec b = vec_of_ivec(ivec_load_bytes(run.b + at + i * LANES) - b_zero);
                values[i] = formula == ADD ? values[i] + b * b_scale : a * b * a_scale;
            }
        }
        ivec_store(run.out + at, round_to_bytes(values, &limits));
    }
}

static void look_up_run(const void *params, const struct byte_run *run) {
    if (run->table) {
        look_up(run->a, run->table, run->out, run->count);
    } else {
        combine(((const struct table_params *)params)->numbers, *run, RESCALE);
    }
}

void SIMD_NAME(convoy_table_int8)(const void *params, const struct operands *operands, size_t first,
                                  size_t end) {
    SIMD_NAME(convoy_for_each_byte_run)(params, operands, first, end, look_up_run);
}

struct tensor_needs SIMD_NAME(convoy_table_int8_needs)(const void *params) {
    const struct walk *walk = params;
    return (struct tensor_needs){.tasks = split_walk(walk).tasks,
                                 .cycles = walk_count(walk) * 3 / LANES};
}

static void combine_run(const void *params, const struct byte_run *run) {
    const struct binary_int8_params *p = params;
    if (p->multiplies) {
        combine(p->numbers, *run, MULTIPLY);
    } else {
        combine(p->numbers, *run, ADD);
    }
    if (run->table) {
        look_up(run->out, run->table, run->out, run->count);
    }
}

void SIMD_NAME(convoy_binary_int8)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    SIMD_NAME(convoy_for_each_byte_run)(params, operands, first, end, combine_run);
}

struct tensor_needs SIMD_NAME(convoy_binary_int8_needs)(const void *params) {
    return SIMD_NAME(convoy_table_int8_needs)(params);
}

enum {
    TASK_FLOATS = 1024
};

void SIMD_NAME(convoy_float_table)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const uint8_t *from = operands->inputs[0];
    const float *table = operands->inputs[2];
    float *to = operands->output;
    end = size_min(end * TASK_FLOATS, ((const struct float_table_params *)params)->count);
    for (size_t i = first * TASK_FLOATS; i < end; i++) {
        to[i] = table[from[i]];
    }
}

struct tensor_needs SIMD_NAME(convoy_float_table_needs)(const void *params) {
    const size_t count = ((const struct float_table_params *)params)->count;
    return (struct tensor_needs){.tasks = divide_up(count, TASK_FLOATS), .cycles = (double)count};
}
