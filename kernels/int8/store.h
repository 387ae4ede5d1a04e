/* How every 8-bit kernel turns its sums into its output, as requantization.h defines:
 *
 *     convoy_requantize  takes any block of sums from memory
 *     store_quantized    takes a tile in registers, and is quicker for a layer that only rounds
 *
 * Pixels are numbered through the whole batch, after any pool. */
#ifndef CONVOY_KERNELS_INT8_STORE_H
#define CONVOY_KERNELS_INT8_STORE_H

#include "kernels/kernel.h"
#include "kernels/simd/integers.h"

/* A run's output and its epilogue. Pointers are null for the steps that the layer lacks. */
struct byte_store {
    uint8_t *output;
    const uint8_t *residual;
    size_t stride; /* elements from pixel to pixel */
    const float *scales, *shifts;
    const uint8_t *table;
    const struct requantization *numbers;
    struct byte_limits first, last; /* the same, if it rounds once */
    bool rounds_twice, gives_sums;
    bool only_rounds; /* once, is bounded, and has no table */
};

static inline const struct requantization *numbers_of(const struct conv_problem *problem,
                                                      const struct operands *operands) {
    return (const void *)((const char *)operands->inputs[CONV_PACKED] +
                          problem->epilogue.numbers_offset);
}

static inline struct byte_store byte_store_of(const struct conv_problem *problem,
                                              const struct operands *operands) {
    const struct quantized_form *form = &problem->quantized;
    const struct number_parts parts = lay_out_numbers(form, problem->shape.out_channels);
    const struct requantization *numbers = numbers_of(problem, operands);
    const uint8_t *bytes = (const uint8_t *)numbers;
    return (struct byte_store){
        .output = operands->output,
        .residual = problem->epilogue.residual ? operands->inputs[CONV_RESIDUAL] : NULL,
        .stride = problem->output_stride,
        .scales = (const void *)(bytes + parts.scales),
        .shifts = form->has_shifts ? (const void *)(bytes + parts.shifts) : NULL,
        .table = form->has_table ? bytes + parts.table : NULL,
        .numbers = numbers,
        .first = byte_limits_of(numbers->first),
        .last = byte_limits_of(form->rounds_twice ? numbers->second : numbers->first),
        .rounds_twice = form->rounds_twice,
        .gives_sums = form->gives_sums,
        .only_rounds =
            !form->rounds_twice && !form->has_table && !form->gives_sums && numbers->is_bounded,
    };
}

/* The sums of consecutive channels of consecutive pixels. Each pixel's are read in whole vectors.
 */
struct sums_block {
    const void *sums;
    size_t pitch; /* sums from one pixel's to the next's */
    size_t pixels, channels;
};

void SIMD_NAME(convoy_requantize)(const struct byte_store *store, size_t pixel, size_t channel,
                                  const struct sums_block *block);

/* For a layer that only rounds, and a tile whose every lane counts. The tile is
 * sums[pixels][vectors]; `pixels` and `vectors` must be constants, and `vectors` from 1 to 4. */
ALWAYS_INLINE void store_rounded(const struct byte_store *store, size_t pixel, size_t channel,
                                 const ivec *sums, size_t pixels, size_t vectors) {
    const size_t together = 4 / vectors, stride = store->stride;
    const struct byte_limits limits = store->last;
    const float *scales = store->scales + channel;
    uint8_t *output = store->output + pixel * stride + channel;
    UNROLLED
    for (size_t first = 0; first < pixels; first += together) {
        const size_t count = size_min(together, pixels - first);
        vec values[4];
        UNROLLED
        for (size_t i = 0; i < 4; i++) {
            const size_t used = i % (count * vectors);
            values[i] = vec_of_ivec(sums[first * vectors + used]) *
                        vec_load(scales + used % vectors * LANES);
        }
        const ivec bytes = round_bounded_to_bytes(values, &limits);
        UNROLLED
        for (size_t i = 0; i < count; i++) {
            store_quarters(output + (first + i) * stride, bytes, i * vectors, vectors);
        }
    }
}

/* The same for any layer. The first `channels` channels count. */
ALWAYS_INLINE void store_quantized(const struct byte_store *store, size_t pixel, size_t channel,
                                   size_t channels, const ivec *sums, size_t pixels,
                                   size_t vectors) {
    if (!store->only_rounds || channels < vectors * LANES) {
        ivec in_memory[REGISTERS];
        UNROLLED
        for (size_t i = 0; i < pixels * vectors; i++) {
            in_memory[i] = sums[i];
        }
        SIMD_NAME(convoy_requantize)
        (store, pixel, channel, &(struct sums_block){in_memory, vectors * LANES, pixels, channels});
        return;
    }
    store_rounded(store, pixel, channel, sums, pixels, vectors);
}

#endif
