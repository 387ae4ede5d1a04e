/* GroupNormalization and InstanceNormalization of NHWC images: see norms.h. In both kernels a task
 * is one chunk of one image's pixels. */
#include "core/size.h"
#include "kernels/direct/prefetch.h"
#include "kernels/simd/floats.h"
#include "kernels/tensor/norms.h"

#include <math.h>

enum {
    PIXELS_AT_ONCE = 4, /* that share a load of each channel's numbers */
    PIXELS_AHEAD = 8    /* the hardware does not foresee loads that go to and fro between those */
};

struct chunk {
    size_t image, first_pixel; /* counted through the whole batch */
    size_t pixels;
};

static size_t chunks_per_image(const struct group_norm_params *p) {
    return divide_up(p->pixels, CHUNK_PIXELS);
}

static struct chunk chunk_of(const struct group_norm_params *p, size_t task) {
    const size_t image = task / chunks_per_image(p);
    const size_t first = task % chunks_per_image(p) * CHUNK_PIXELS;
    return (struct chunk){image, image * p->pixels + first,
                          size_min(CHUNK_PIXELS, p->pixels - first)};
}

ALWAYS_INLINE void add_vectors(const float *from, size_t stride, size_t pixels, float *moments,
                               size_t channels, size_t lanes) {
    const vec pivot = vec_load_up_to(moments + MOMENT_PIVOT * channels, lanes);
    vec sum = vec_zero(), squares = vec_zero();
    UNROLLED
    for (size_t pixel = 0; pixel < pixels; pixel++) {
        prefetch_lines((uintptr_t)from + (pixel + PIXELS_AHEAD) * stride * sizeof(float), 1);
        const vec difference = vec_load_up_to(from + pixel * stride, lanes) - pivot;
        sum += difference;
        squares = vec_fma(difference, difference, squares);
    }
    float *sums = moments + MOMENT_SUM * channels, *totals = moments + MOMENT_SQUARES * channels;
    vec_store_up_to(sums, vec_load_up_to(sums, lanes) + sum, lanes);
    vec_store_up_to(totals, vec_load_up_to(totals, lanes) + squares, lanes);
}

ALWAYS_INLINE void add_pixels(const float *from, size_t stride, size_t pixels, float *moments,
                              size_t channels) {
    size_t i = 0;
    for (; i + LANES <= channels; i += LANES) {
        add_vectors(from + i, stride, pixels, moments + i, channels, LANES);
    }
    if (i < channels) {
        add_vectors(from + i, stride, pixels, moments + i, channels, channels - i);
    }
}

void SIMD_NAME(convoy_moments)(const void *params, const struct operands *operands, size_t first,
                               size_t end) {
    const struct group_norm_params *p = params;
    const size_t channels = p->channels, stride = p->input_stride;
    for (size_t task = first; task < end; task++) {
        const struct chunk chunk = chunk_of(p, task);
        const float *from = (const float *)operands->inputs[0] + chunk.first_pixel * stride;
        float *moments = (float *)operands->output + task * MOMENTS * channels;
        clear_floats(moments, MOMENTS * channels);
        copy_floats(moments + MOMENT_PIVOT * channels, from, channels);
        size_t pixel = 0;
        for (; pixel + PIXELS_AT_ONCE <= chunk.pixels; pixel += PIXELS_AT_ONCE) {
            add_pixels(from + pixel * stride, stride, PIXELS_AT_ONCE, moments, channels);
        }
        for (; pixel < chunk.pixels; pixel++) {
            add_pixels(from + pixel * stride, stride, 1, moments, channels);
        }
    }
}

struct tensor_needs SIMD_NAME(convoy_moments_needs)(const void *params) {
    const struct group_norm_params *p = params;
    return (struct tensor_needs){.tasks = p->batch * chunks_per_image(p),
                                 .cycles =
                                     (double)(p->batch * p->pixels * p->channels) * MOVE_CYCLES};
}

/* A result is (x - centre) * scale + shift. Subtracting first keeps the digits of a value that is
 * close to a large mean. The scratch holds each of these for every channel. */
enum number {
    CENTRE,
    SCALE,
    SHIFT,
    NUMBERS
};

struct spread {
    double mean, variance;
};

/* `moments` starts at the group's first channel in the image's first chunk. */
static struct spread measure_group(const struct group_norm_params *p, const float *moments) {
    const size_t channels = p->channels, width = channels / p->groups;
    const double origin = moments[MOMENT_PIVOT * channels], count = (double)(p->pixels * width);
    double sum = 0, squares = 0;
    for (size_t first = 0; first < p->pixels; first += CHUNK_PIXELS) {
        const double pixels = (double)size_min(CHUNK_PIXELS, p->pixels - first);
        for (size_t i = 0; i < width; i++) {
            const double pivot = moments[MOMENT_PIVOT * channels + i] - origin;
            const double own = moments[MOMENT_SUM * channels + i], moved = own + pixels * pivot;
            sum += moved;
            squares += moments[MOMENT_SQUARES * channels + i] + pivot * (own + moved);
        }
        moments += MOMENTS * channels;
    }
    const double mean = sum / count, variance = squares / count - mean * mean;
    return (struct spread){origin + mean, variance < 0 ? 0 : variance};
}

static void write_numbers(const struct group_norm_params *p, const struct operands *operands,
                          size_t image) {
    const size_t channels = p->channels, width = channels / p->groups;
    const float *scales = operands->inputs[1], *shifts = scales + channels;
    const float *moments =
        (const float *)operands->inputs[2] + image * chunks_per_image(p) * MOMENTS * channels;
    float *numbers = operands->scratch;
    for (size_t first = 0; first < channels; first += width) {
        const struct spread spread = measure_group(p, moments + first);
        const float factor = (float)(1 / sqrt(spread.variance + p->epsilon));
        const float centre = (float)spread.mean, drift = (float)(spread.mean - centre);
        for (size_t i = first; i < first + width; i++) {
            const float scale = scales[i] * factor;
            numbers[CENTRE * channels + i] = centre;
            numbers[SCALE * channels + i] = scale;
            numbers[SHIFT * channels + i] = shifts[i] - drift * scale;
        }
    }
}

ALWAYS_INLINE void scale_vector(const float *from, float *to, const float *numbers, size_t channels,
                                struct clamp clamp, size_t lanes) {
    const vec centred =
        vec_load_up_to(from, lanes) - vec_load_up_to(numbers + CENTRE * channels, lanes);
    const vec scaled = vec_fma(centred, vec_load_up_to(numbers + SCALE * channels, lanes),
                               vec_load_up_to(numbers + SHIFT * channels, lanes));
    vec_store_up_to(to, vec_clamp(scaled, vec_broadcast(clamp.min), vec_broadcast(clamp.max)),
                    lanes);
}

static void scale_chunk(struct group_norm_params p, const struct operands *operands,
                        struct chunk chunk) {
    const float *from = (const float *)operands->inputs[0] + chunk.first_pixel * p.input_stride;
    const float *numbers = operands->scratch;
    float *const start = (float *)operands->output + chunk.first_pixel * p.channels, *to = start;
    for (size_t left = chunk.pixels; left > 0; left--, from += p.input_stride, to += p.channels) {
        size_t i = 0;
        for (; i + LANES <= p.channels; i += LANES) {
            scale_vector(from + i, to + i, numbers + i, p.channels, p.clamp, LANES);
        }
        if (i < p.channels) {
            scale_vector(from + i, to + i, numbers + i, p.channels, p.clamp, p.channels - i);
        }
    }
    const struct pixel_block block = {.rows = 1, .columns = 1, .channels = (size_t)(to - start)};
    const struct activation activation = p.activation;
    SIMD_NAME(convoy_activate)(&activation, NULL, start, &block);
}

void SIMD_NAME(convoy_group_norm)(const void *params, const struct operands *operands, size_t first,
                                  size_t end) {
    const struct group_norm_params *p = params;
    for (size_t task = first; task < end; task++) {
        const struct chunk chunk = chunk_of(p, task);
        if (task == first || task % chunks_per_image(p) == 0) {
            write_numbers(p, operands, chunk.image);
        }
        scale_chunk(*p, operands, chunk);
    }
}

struct tensor_needs SIMD_NAME(convoy_group_norm_needs)(const void *params) {
    const struct group_norm_params *p = params;
    struct tensor_needs needs = SIMD_NAME(convoy_moments_needs)(params);
    needs.scratch_bytes = NUMBERS * p->channels * sizeof(float);
    return needs;
}
