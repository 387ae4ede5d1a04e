#include "kernels/int8/store.h"

/* Some channels of some pixels of a block. */
struct columns {
    const uint32_t *sums;
    size_t at, channel; /* of the first, in the output and among the layer's channels */
    size_t pixels, pitch;
    size_t lanes; /* that count, of each vector */
};

/* What a loop is specialised on. A *usual* layer is bounded, and has no shifts. */
struct loop_form {
    size_t vectors; /* of each pixel */
    bool is_usual, rounds_twice;
};

ALWAYS_INLINE vec first_rounded(const struct byte_store *store, vec value) {
    return vec_round(
        vec_clamp(value, vec_broadcast(store->first.low), vec_broadcast(store->first.high)));
}

ALWAYS_INLINE vec load_residual(const uint8_t *from, size_t lanes, ivec zero_point) {
    return vec_of_ivec(
        (lanes == LANES ? ivec_load_bytes(from) : ivec_load_first_bytes(from, lanes)) - zero_point);
}

/* Four vectors make one of bytes, so narrow columns take several pixels at a time. A pitch and a
 * stride of 0 make those all the same pixel. */
ALWAYS_INLINE void requantize_four(const struct byte_store *store,
                                   const struct requantization *numbers, struct columns columns,
                                   size_t stride, struct loop_form form) {
#define PIXEL(i) ((i) / form.vectors)
#define CHANNEL(i) ((i) % form.vectors * LANES)
    vec values[4];
    FOR_EACH_UNROLLED (i, 4) {
        values[i] = vec_of_ivec(ivec_load(columns.sums + PIXEL(i) * columns.pitch + CHANNEL(i))) *
                    vec_load(store->scales + columns.channel + CHANNEL(i));
    }
    if (form.rounds_twice) {
        FOR_EACH_UNROLLED (i, 4) {
            values[i] = first_rounded(store, values[i]) * vec_broadcast(numbers->rescale);
        }
        if (!form.is_usual && store->shifts) {
            FOR_EACH_UNROLLED (i, 4) {
                values[i] += vec_load(store->shifts + columns.channel + CHANNEL(i));
            }
        }
        if (store->residual) {
            FOR_EACH_UNROLLED (i, 4) {
                const uint8_t *from = store->residual + columns.at + PIXEL(i) * stride;
                values[i] += load_residual(from + CHANNEL(i), columns.lanes,
                                           ivec_broadcast(numbers->residual_zero_point)) *
                             vec_broadcast(numbers->residual_scale);
            }
        }
    }
    ivec bytes = form.is_usual ? round_bounded_to_bytes(values, &store->last)
                               : round_to_bytes(values, &store->last);
    if (store->table) {
        bytes = look_up_bytes(bytes, store->table);
    }
    FOR_EACH_UNROLLED (pixel, 4 / form.vectors) {
        uint8_t *to = store->output + columns.at + pixel * stride;
        if (columns.lanes == LANES) {
            store_quarters(to, bytes, pixel * form.vectors, form.vectors);
        } else {
            store_first_bytes(to, bytes, pixel, columns.lanes);
        }
    }
#undef PIXEL
#undef CHANNEL
}

ALWAYS_INLINE void requantize_columns(const struct byte_store *given, struct columns columns,
                                      struct loop_form form) {
    const struct byte_store store = *given; /* or it would be read again after each store */
    const struct requantization numbers = *store.numbers;
    const size_t pitch = columns.pitch;
    for (size_t left = columns.pixels; left > 0;) {
        const bool is_whole = left >= 4 / form.vectors;
        const size_t together = is_whole ? 4 / form.vectors : 1;
        const size_t stride = is_whole ? store.stride : 0;
        columns.pitch = is_whole ? pitch : 0;
        do {
            requantize_four(&store, &numbers, columns, stride, form);
            columns.sums += together * pitch;
            columns.at += together * store.stride;
            left -= together;
        } while (left >= together);
    }
}

/* Each loop is a function of its own, so that its constants stay in registers. */
#define USUAL_LOOP(name, vectors, rounds_twice)                                                    \
    static NEVER_INLINE void name(const struct byte_store *store, const struct columns *given) {   \
        struct columns columns = *given;                                                           \
        columns.lanes = LANES;                                                                     \
        requantize_columns(store, columns, (struct loop_form){vectors, true, rounds_twice});       \
    }

USUAL_LOOP(round_one_vector, 1, false)
USUAL_LOOP(round_two_vectors, 2, false)
USUAL_LOOP(round_four_vectors, 4, false)
USUAL_LOOP(round_one_vector_twice, 1, true)
USUAL_LOOP(round_two_vectors_twice, 2, true)
USUAL_LOOP(round_four_vectors_twice, 4, true)

static NEVER_INLINE void round_any_vector(const struct byte_store *store,
                                          const struct columns *columns) {
    requantize_columns(store, *columns, (struct loop_form){1, false, store->rounds_twice});
}

/* Does as many of `channels` as one loop takes, and returns how many that is. */
ALWAYS_INLINE size_t round_some(const struct byte_store *store, struct columns *columns,
                                size_t channels) {
    if (IS_FALLBACK || channels < LANES || store->shifts || !store->numbers->is_bounded) {
        columns->lanes = size_min(channels, LANES);
        round_any_vector(store, columns);
        return columns->lanes;
    }
    if (channels >= (size_t)4 * LANES) {
        (store->rounds_twice ? round_four_vectors_twice : round_four_vectors)(store, columns);
        return (size_t)4 * LANES;
    }
    if (channels >= (size_t)2 * LANES) {
        (store->rounds_twice ? round_two_vectors_twice : round_two_vectors)(store, columns);
        return (size_t)2 * LANES;
    }
    (store->rounds_twice ? round_one_vector_twice : round_one_vector)(store, columns);
    return LANES;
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
    for (size_t done = 0; done < channels;) {
        struct columns columns = {.sums = (const uint32_t *)block->sums + done,
                                  .at = at + done,
                                  .channel = channel + done,
                                  .pixels = block->pixels,
                                  .pitch = block->pitch};
        done += round_some(store, &columns, channels - done);
    }
}
