/* Between floats and integers, mostly in plain loops that compilers vectorise. An int8 with its top
 * bit flipped is a uint8 that is larger by 128, so one loop serves both. */
#include "kernels/simd/integers.h"
#include "kernels/tensor/along.h"
#include "kernels/tensor/quantized.h"

enum {
    TASK_ELEMENTS = 1024
};

/* Consecutive elements that have one scale, or consecutive scales. */
struct run {
    size_t count;
    size_t position; /* of the first along the axis */
    bool one_scale;
};

static struct run run_at(struct along axis, size_t at, size_t end) {
    if (axis.size == 1) {
        return (struct run){end - at, 0, true};
    }
    const size_t length = axis.inner > 1 ? axis.inner : axis.size;
    return (struct run){size_min(length - at % length, end - at), at / axis.inner % axis.size,
                        axis.inner > 1};
}

static size_t end_of(struct along axis, size_t end_task) {
    return size_min(end_task * TASK_ELEMENTS, axis.outer * axis.size * axis.inner);
}

static uint8_t flip_of(convoy_type type) {
    return type == CONVOY_INT8 ? 0x80 : 0;
}

static int32_t zero_point_at(const uint8_t *zero_points, size_t position, uint8_t flip) {
    return (zero_points ? zero_points[position] : 0) ^ flip;
}

/* Returns how many it has done. Compilers narrow to bytes far more slowly than this. */
static size_t quantize_whole_vectors(const float *from, uint8_t *to, size_t count, float scale,
                                     uint8_t zero_point, uint8_t flip) {
    const struct byte_limits limits = byte_limits_of((struct byte_range){zero_point, 0, UINT8_MAX});
    const vec low = vec_broadcast(limits.low);
    size_t done = 0;
    for (; LANES > 1 && count - done >= sizeof(ivec); done += sizeof(ivec)) {
        vec steps[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            steps[i] = vec_load(from + done + i * LANES) / scale;
            steps[i] = vec_choose(steps[i] > low, steps[i], low); /* false for NaN */
        }
        ivec_store(to + done, round_to_bytes(steps, &limits) ^ flip * UINT32_C(0x01010101));
    }
    return done;
}

void SIMD_NAME(convoy_quantize)(const void *params, const struct operands *operands, size_t first,
                                size_t end) {
    const struct quantize_params p = *(const struct quantize_params *)params;
    const float *scales = operands->inputs[1];
    const uint8_t *zero_points = operands->inputs[2], flip = flip_of(p.type);
    end = end_of(p.axis, end);
    for (size_t at = first * TASK_ELEMENTS; at < end;) {
        const struct run run = run_at(p.axis, at, end);
        const float *restrict from = (const float *)operands->inputs[0] + at;
        uint8_t *restrict to = (uint8_t *)operands->output + at;
        const int32_t zero_point = zero_point_at(zero_points, run.position, flip);
        size_t i = run.one_scale ? quantize_whole_vectors(from, to, run.count, scales[run.position],
                                                          (uint8_t)zero_point, flip)
                                 : 0;
        for (; i < run.count; i++) {
            const size_t own = run.position + (run.one_scale ? 0 : i);
            to[i] =
                nearest_code(from[i] / scales[own], zero_point_at(zero_points, own, flip)) ^ flip;
        }
        at += run.count;
    }
}

/* Their zero point is meant to be 0. The difference from any other wraps around. */
static void dequantize_sums(struct along axis, const struct operands *operands, size_t at,
                            size_t end) {
    const uint32_t *zero_points = operands->inputs[2];
    while (at < end) {
        const struct run run = run_at(axis, at, end);
        const int32_t *restrict from = (const int32_t *)operands->inputs[0] + at;
        const float *scales = (const float *)operands->inputs[1] + run.position;
        float *restrict to = (float *)operands->output + at;
        if (run.one_scale || zero_points) {
            for (size_t i = 0; i < run.count; i++) {
                const size_t own = run.one_scale ? 0 : i;
                const uint32_t zero_point = zero_points ? zero_points[run.position + own] : 0;
                to[i] = (float)(int32_t)((uint32_t)from[i] - zero_point) * scales[own];
            }
        } else { /* as after an 8-bit layer */
            for (size_t i = 0; i < run.count; i++) {
                to[i] = (float)from[i] * scales[i];
            }
        }
        at += run.count;
    }
}

void SIMD_NAME(convoy_dequantize)(const void *params, const struct operands *operands, size_t first,
                                  size_t end) {
    const struct quantize_params p = *(const struct quantize_params *)params;
    const float *scales = operands->inputs[1];
    const uint8_t *zero_points = operands->inputs[2], flip = flip_of(p.type);
    end = end_of(p.axis, end);
    if (p.type == CONVOY_INT32) {
        dequantize_sums(p.axis, operands, first * TASK_ELEMENTS, end);
        return;
    }
    for (size_t at = first * TASK_ELEMENTS; at < end;) {
        const struct run run = run_at(p.axis, at, end);
        const uint8_t *restrict from = (const uint8_t *)operands->inputs[0] + at;
        float *restrict to = (float *)operands->output + at;
        const float scale = scales[run.position];
        const int32_t zero_point = zero_point_at(zero_points, run.position, flip);
        for (size_t i = 0; run.one_scale && i < run.count; i++) {
            to[i] = (float)((from[i] ^ flip) - zero_point) * scale;
        }
        for (size_t i = 0, own = run.position; !run.one_scale && i < run.count; i++, own++) {
            to[i] = (float)((from[i] ^ flip) - zero_point_at(zero_points, own, flip)) * scales[own];
        }
        at += run.count;
    }
}

struct tensor_needs SIMD_NAME(convoy_quantize_needs)(const void *params) {
    const struct along axis = ((const struct quantize_params *)params)->axis;
    return (struct tensor_needs){.tasks =
                                     divide_up(axis.outer * axis.size * axis.inner, TASK_ELEMENTS),
                                 .cycles = along_count(axis) * 2 * MOVE_CYCLES};
}

struct tensor_needs SIMD_NAME(convoy_dequantize_needs)(const void *params) {
    return SIMD_NAME(convoy_quantize_needs)(params);
}
