/* GridSample. Vectors first work out the taps of LANES points side by side. Then each point adds up
 * its taps, with lanes along the channels. */
#include "core/size.h"
#include "kernels/tensor/indexing.h"
#include "kernels/tensor/vec_math.h"

enum {
    POINTS_PER_TASK = 128,
    AXIS_TAPS = 4,
    MOST_TAPS = AXIS_TAPS * AXIS_TAPS * AXIS_TAPS
};

#if defined(__GNUC__)
#define UNROLLED_BY_FOUR _Pragma("GCC unroll 4")
#else
#define UNROLLED_BY_FOUR
#endif

/* One tap of each point. An offset counts floats, and is -1 in padding of zeros. */
struct taps {
    vec_mask offsets;
    vec weights;
};

/* To the nearest, and a tie to even. For magnitudes up to 2^22. */
ALWAYS_INLINE vec round_to_whole(vec x) {
    return vec_fma(x, vec_broadcast(1), vec_broadcast(0x1.8p23F)) - 0x1.8p23F;
}

ALWAYS_INLINE vec round_down(vec x) {
    const vec nearest = round_to_whole(x);
    return vec_choose(nearest > x, nearest - 1, nearest);
}

/* In pixels. A point that is very far away comes nearer, and NaN goes far before the first pixel.
 */
ALWAYS_INLINE vec to_pixels(vec coordinate, float size, bool align_corners) {
    const vec x =
        align_corners ? (coordinate + 1) * 0.5F * (size - 1) : ((coordinate + 1) * size - 1) * 0.5F;
    const vec limit = vec_broadcast(2 * GRID_MAX_SIZE - AXIS_TAPS);
    return vec_min(limit, vec_choose(x > -limit, x, -limit));
}

/* The mirrors stand on the outer pixels' centres if the corners are aligned, else on their edges.
 */
ALWAYS_INLINE vec reflect(vec pixel, float size, bool align_corners) {
    const float margin = align_corners ? 0 : 0.5F;
    const float period = size > 1 ? 2 * (size - 1 + 2 * margin) : 2;
    const vec x = pixel + margin, phase = x - round_to_whole(x / period) * period;
    return vec_abs(phase) - margin;
}

/* Keys's kernel with a = -0.75, within one pixel and between one and two. */
ALWAYS_INLINE vec cubic_near(vec distance) {
    return (1.25F * distance - 2.25F) * distance * distance + 1;
}

ALWAYS_INLINE vec cubic_far(vec distance) {
    return ((-0.75F * distance + 3.75F) * distance - 6) * distance + 3;
}

static void find_axis_taps(const struct grid_sample_params *p, vec coordinate, float size,
                           int32_t stride, struct taps *taps) {
    const vec x = to_pixels(coordinate, size, p->align_corners);
    vec pixel = p->taps == 1 ? round_to_whole(x) : round_down(x);
    const vec fraction = x - pixel;
    if (p->taps == 1) {
        taps[0].weights = vec_broadcast(1);
    } else if (p->taps == 2) {
        taps[0].weights = 1 - fraction;
        taps[1].weights = fraction;
    } else {
        taps[0].weights = cubic_far(fraction + 1);
        taps[1].weights = cubic_near(fraction);
        taps[2].weights = cubic_near(1 - fraction);
        taps[3].weights = cubic_far(2 - fraction);
        pixel -= 1;
    }
    for (size_t i = 0; i < p->taps; i++, pixel += 1) {
        const vec wanted =
            p->padding == GRID_REFLECTION ? reflect(pixel, size, p->align_corners) : pixel;
        const vec inside = vec_clamp(wanted, vec_zero(), vec_broadcast(size - 1));
        taps[i].offsets = vec_truncate(inside) * stride;
        if (p->padding == GRID_ZEROS) {
            taps[i].offsets =
                vec_choose_integers(inside != wanted, ~(vec_mask){0}, taps[i].offsets);
        }
    }
}

/* Each axis multiplies the taps so far by its own. Returns how many there are. */
static size_t find_taps(const struct grid_sample_params *p, const float *coordinates, size_t points,
                        struct taps *taps) {
    size_t count = 1;
    taps[0] = (struct taps){.weights = vec_broadcast(1)};
    for (size_t axis = 0; axis < p->axes; axis++) {
        const size_t size = p->sizes[p->axes - 1 - axis], stride = p->strides[p->axes - 1 - axis];
        struct taps own[AXIS_TAPS];
        find_axis_taps(p, vec_load_up_to(coordinates + axis * POINTS_PER_TASK, points), (float)size,
                       (int32_t)stride, own);
        for (size_t i = p->taps; i-- > 0;) {
            for (size_t k = 0; k < count; k++) {
                const vec_mask outside = (taps[k].offsets | own[i].offsets) >> 31;
                taps[i * count + k] = (struct taps){(taps[k].offsets + own[i].offsets) | outside,
                                                    taps[k].weights * own[i].weights};
            }
        }
        count *= p->taps;
    }
    return count;
}

/* What a point reads. A weight of 0 could not stand for padding, since a pixel may be infinite. */
struct source {
    const float *image;
    const float *zeros; /* one pixel */
    size_t channels;
};

ALWAYS_INLINE void blend_pixels(struct source source, const struct taps *taps, size_t count,
                                size_t points, float *to) {
    const size_t channels = source.channels;
    for (size_t point = 0; point < points; point++, to += channels) {
        const float *pixels[MOST_TAPS];
        UNROLLED_BY_FOUR
        for (size_t i = 0; i < count; i++) {
            const int32_t offset = LANE(taps[i].offsets, point);
            pixels[i] = offset < 0 ? source.zeros : source.image + offset;
        }
        for (size_t first = 0; first < channels; first += LANES) {
            vec sum = vec_zero();
            UNROLLED_BY_FOUR
            for (size_t i = 0; i < count; i++) {
                sum = vec_fma(vec_load_up_to(pixels[i] + first, channels - first),
                              vec_broadcast(LANE(taps[i].weights, point)), sum);
            }
            vec_store_up_to(to + first, sum, channels - first);
        }
    }
}

/* For one channel. Scalar loads are faster here than the instructions that gather a vector. */
ALWAYS_INLINE void blend_plane(const float *plane, const struct taps *taps, size_t count,
                               size_t points, float *to) {
    for (size_t point = 0; point < points; point++) {
        float sum = 0;
        UNROLLED_BY_FOUR
        for (size_t i = 0; i < count; i++) {
            const int32_t offset = LANE(taps[i].offsets, point);
            if (LIKELY(offset >= 0)) {
                sum += plane[offset] * LANE(taps[i].weights, point);
            }
        }
        to[point] = sum;
    }
}

ALWAYS_INLINE void blend(struct source source, const struct taps *taps, size_t count, size_t points,
                         float *to) {
    if (source.channels == 1) {
        blend_plane(source.image, taps, count, points, to);
    } else {
        blend_pixels(source, taps, count, points, to);
    }
}

void SIMD_NAME(convoy_grid_sample)(const void *params, const struct operands *operands,
                                   size_t first, size_t end) {
    const struct grid_sample_params *p = params;
    const size_t per_image = divide_up(p->points, POINTS_PER_TASK);
    struct source source = {.zeros = memset(operands->scratch, 0, p->channels * sizeof(float)),
                            .channels = p->channels};
    for (size_t task = first; task < end; task++) {
        const size_t image = task / per_image, start = task % per_image * POINTS_PER_TASK;
        const size_t length = size_min(POINTS_PER_TASK, p->points - start);
        const float *grid =
            (const float *)operands->inputs[1] + (image * p->points + start) * p->axes;
        _Alignas(64) float coordinates[GRID_MAX_AXES * POINTS_PER_TASK];
        SIMD_NAME(convoy_transpose)(grid, p->axes, coordinates, POINTS_PER_TASK, length, p->axes);
        source.image = (const float *)operands->inputs[0] + image * p->batch_stride;
        for (size_t done = 0; done < length; done += LANES) {
            const size_t points = size_min(LANES, length - done);
            float *to =
                (float *)operands->output + (image * p->points + start + done) * p->channels;
            struct taps taps[MOST_TAPS];
            const size_t count = find_taps(p, coordinates + done, points, taps);
            if (count == 4) { /* bilinear */
                blend(source, taps, 4, points, to);
            } else {
                blend(source, taps, count, points, to);
            }
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_grid_sample_needs)(const void *params) {
    const struct grid_sample_params *p = params;
    double taps = (double)(p->batch * p->points);
    for (size_t axis = 0; axis < p->axes; axis++) {
        taps *= (double)p->taps;
    }
    return (struct tensor_needs){.tasks = p->batch * divide_up(p->points, POINTS_PER_TASK),
                                 .scratch_bytes = p->channels * sizeof(float),
                                 .cycles =
                                     taps * (SCALAR_CYCLES + (double)p->channels * MOVE_CYCLES)};
}
