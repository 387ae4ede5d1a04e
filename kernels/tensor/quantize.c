/* Between floats and integers, in plain loops that compilers vectorise. An int8 with its top bit
 * flipped is a uint8 that is larger by 128, so one loop serves both. */
#include "kernels/simd/simd.h"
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
        const float scale = scales[run.position];
        const int32_t zero_point = zero_point_at(zero_points, run.position, flip);
        for (size_t i = 0; run.one_scale && i < run.count; i++) {
            to[i] = nearest_code(from[i] / scale, zero_point) ^ flip;
        }
        for (size_t i = 0, own = run.position; !run.one_scale && i < run.count; i++, own++) {
            to[i] =
                nearest_code(from[i] / scales[own], zero_point_at(zero_points, own, flip)) ^ flip;
        }
        at += run.count;
    }
}

static void dequantize_sums(struct along axis, const struct operands *operands, size_t first,
                            size_t end) {
    const int32_t *from = operands->inputs[0], *zero_points = operands->inputs[2];
    const float *scales = operands->inputs[1];
    float *to = operands->output;
    for (size_t i = first; i < end; i++) {
        const size_t position = i / axis.inner % axis.size;
        const int64_t steps = (int64_t)from[i] - (zero_points ? zero_points[position] : 0);
        to[i] = (float)steps * scales[position];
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
