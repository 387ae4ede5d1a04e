#include "kernels/int8/store.h"

/* Some channels of a block: `vectors` of them, or fewer than LANES. */
struct columns {
    const uint32_t *sums;
    size_t at, channel; /* of the first, in the output and among the layer's channels */
    size_t vectors, lanes;
};

ALWAYS_INLINE vec first_rounded(const struct byte_store *store, vec value) {
    return vec_round(
        vec_clamp(value, vec_broadcast(store->first.low), vec_broadcast(store->first.high)));
}

ALWAYS_INLINE vec load_residual(const uint8_t *from, size_t lanes, ivec zero_point) {
    return vec_of_ivec(
        (lanes == LANES ? ivec_load_bytes(from) : ivec_load_first_bytes(from, lanes)) - zero_point);
}

/* Four vectors make one of bytes, so narrow columns take several pixels at a time. Past the block's
 * end they repeat its last pixel. */
ALWAYS_INLINE void requantize_columns(const struct byte_store *given,
                                      const struct sums_block *block, struct columns columns) {
    const struct byte_store store = *given; /* or it would be read again after each store */
    const struct requantization numbers = *store.numbers;
    const size_t vectors = columns.vectors, together = 4 / vectors;
    const size_t pixels = block->pixels, pitch = block->pitch;
    for (size_t first = 0; first < pixels; first += together) {
#define PIXEL(i) ((i) < vectors ? first : size_min(first + (i) / vectors, pixels - 1))
#define CHANNEL(i) ((i) % vectors * LANES)
        vec values[4];
        FOR_EACH_UNROLLED (i, 4) {
            values[i] = vec_of_ivec(ivec_load(columns.sums + PIXEL(i) * pitch + CHANNEL(i))) *
                        vec_load(store.scales + columns.channel + CHANNEL(i));
        }
        if (store.rounds_twice) {
            FOR_EACH_UNROLLED (i, 4) {
                values[i] = first_rounded(&store, values[i]) * vec_broadcast(numbers.rescale);
            }
            if (store.shifts) {
                FOR_EACH_UNROLLED (i, 4) {
                    values[i] += vec_load(store.shifts + columns.channel + CHANNEL(i));
                }
            }
            if (store.residual) {
                FOR_EACH_UNROLLED (i, 4) {
                    const uint8_t *from = store.residual + columns.at + PIXEL(i) * store.stride;
                    values[i] += load_residual(from + CHANNEL(i), columns.lanes,
                                               ivec_broadcast(numbers.residual_zero_point)) *
                                 vec_broadcast(numbers.residual_scale);
                }
            }
        }
        ivec bytes = round_to_bytes(values, &store.last);
        if (store.table) {
            bytes = look_up_bytes(bytes, store.table);
        }
        UNROLLED
        for (size_t i = 0; i < 4; i += vectors) {
            uint8_t *to = store.output + columns.at + PIXEL(i) * store.stride;
            if (columns.lanes == LANES) {
                store_quarters(to, bytes, i, vectors);
            } else {
                store_first_bytes(to, bytes, i, columns.lanes);
            }
        }
#undef PIXEL
#undef CHANNEL
    }
}

static void copy_sums(const struct byte_store *store, size_t at, const struct sums_block *block) {
    for (size_t pixel = 0; pixel < block->pixels; pixel++) {
        memcpy(store->output + (at + pixel * store->stride) * sizeof(int32_t),
               (const uint32_t *)block->sums + pixel * block->pitch,
               block->channels * sizeof(int32_t));
    }
}

void SIMD_NAME(convoy_requantize)(const struct byte_store *store, size_t pixel, size_t channel,
                                  const struct sums_block *block) {
    const size_t at = pixel * store->stride + channel, channels = block->channels;
    if (store->gives_sums) {
        copy_sums(store, at, block);
        return;
    }
    size_t done = 0;
#define COLUMNS(vectors, lanes)                                                                    \
    (struct columns) {                                                                             \
        (const uint32_t *)block->sums + done, at + done, channel + done, vectors, lanes            \
    }
    for (; !IS_FALLBACK && channels - done >= (size_t)4 * LANES; done += (size_t)4 * LANES) {
        requantize_columns(store, block, COLUMNS(4, LANES));
    }
    for (; channels - done >= (size_t)2 * LANES; done += (size_t)2 * LANES) {
        requantize_columns(store, block, COLUMNS(2, LANES));
    }
    if (!IS_FALLBACK && channels - done >= LANES) {
        requantize_columns(store, block, COLUMNS(1, LANES));
        done += LANES;
    }
    for (; done < channels; done += LANES) {
        requantize_columns(store, block, COLUMNS(1, size_min(channels - done, LANES)));
    }
#undef COLUMNS
}
