/* How every kernel writes its output. It happens in two steps:
 *
 *     store_sums       adds the residual and clamps, while the sums are still in registers
 *     activate_stored  applies any other activation to a block that was just stored
 */
#ifndef CONVOY_KERNELS_EPILOGUE_STORE_H
#define CONVOY_KERNELS_EPILOGUE_STORE_H

#include "kernels/kernel.h"
#include "kernels/simd/simd.h"

/* A place in the output, and the epilogue to apply there. */
struct store {
    float *output;
    const float *residual; /* laid out like the output, or null */
    size_t stride;         /* floats from pixel to pixel */
    struct clamp clamp;
    const struct activation *activation; /* null if there is none */
    const float *slopes;
};

/* At the first channel of the first pixel. */
static inline struct store store_of(const struct epilogue *epilogue, size_t stride,
                                    const struct operands *operands) {
    return (struct store){
        .output = operands->output,
        .residual = epilogue->residual ? operands->inputs[CONV_RESIDUAL] : NULL,
        .stride = stride,
        .clamp = epilogue->clamp,
        .activation = has_activation(epilogue) ? &epilogue->activation : NULL,
        .slopes =
            (const float *)operands->inputs[CONV_PACKED] + epilogue->numbers_offset / sizeof(float),
    };
}

static inline struct store problem_store(const struct conv_problem *problem,
                                         const struct operands *operands) {
    return store_of(&problem->epilogue, problem->output_stride, operands);
}

/* For intermediate results, which are stored as they are. */
static inline struct store plain_store(float *output, size_t stride) {
    return (struct store){.output = output, .stride = stride, .clamp = NO_CLAMP};
}

/* The same store, that many pixels and channels further on. */
static inline struct store store_at(struct store store, size_t pixels, size_t channels) {
    const size_t offset = pixels * store.stride + channels;
    store.output += offset;
    store.residual = store.residual ? store.residual + offset : NULL;
    store.slopes = store.activation ? store.slopes + channels : NULL;
    return store;
}

/* What store_sums is specialised on. All but `last_lanes` and `keep_larger` must be constants. */
struct sums_layout {
    size_t pixels, vectors; /* neighbours along a row, and vectors of channels in each */
    size_t pitch;           /* vectors from one pixel's sums to the next's */
    size_t last_lanes;      /* in use in each pixel's last vector; more than LANES means all */
    bool no_residual;       /* the caller knows that there is none, so no code is needed for it */
    bool keep_larger;       /* than what the output holds: a max-pool, one position at a time */
};

#define FOR_EACH_STORED(pixel, vector)                                                             \
    UNROLLED for (size_t pixel = 0; (pixel) < layout.pixels; (pixel)++)                            \
        UNROLLED for (size_t vector = 0; (vector) < layout.vectors; (vector)++)

/* Stores a tile of sums, `at` floats past the store's place. Overwrites `sums`. */
ALWAYS_INLINE void store_sums(const struct store *store, size_t at, struct sums_layout layout,
                              vec *sums) {
    const size_t stride = store->stride, last = layout.vectors - 1;
    float *output = store->output + at;
#define SUM sums[pixel * layout.pitch + vector]
#define USED_LANES (vector == last ? layout.last_lanes : LANES)
#define NEXT_PIXEL(pointer)                                                                        \
    (vector == last && pixel + 1 < layout.pixels ? opaque((pointer) + stride) : (pointer))
    if (!layout.no_residual && store->residual) {
        const float *residual = store->residual + at;
        FOR_EACH_STORED (pixel, vector) {
            SUM += vec_load_up_to(residual + vector * LANES, USED_LANES);
            residual = NEXT_PIXEL(residual);
        }
    } else if (layout.keep_larger) {
        const float *kept = output;
        FOR_EACH_STORED (pixel, vector) {
            SUM = vec_max(vec_load_up_to(kept + vector * LANES, USED_LANES), SUM);
            kept = NEXT_PIXEL(kept);
        }
    }
    /* For one vector, a test would cost more than the limit that it might skip. */
    const bool single = layout.pixels * layout.vectors == 1;
    if (single || store->clamp.min > -INFINITY) {
        FOR_EACH_STORED (pixel, vector) {
            SUM = vec_max(vec_broadcast(store->clamp.min), SUM);
        }
    }
    if (single || store->clamp.max < INFINITY) {
        FOR_EACH_STORED (pixel, vector) {
            SUM = vec_min(vec_broadcast(store->clamp.max), SUM);
        }
    }
    FOR_EACH_STORED (pixel, vector) {
        vec_store_up_to(output + vector * LANES, SUM, USED_LANES);
        output = (float *)NEXT_PIXEL(output);
    }
#undef SUM
#undef USED_LANES
#undef NEXT_PIXEL
}

/* store_sums for one vector. */
ALWAYS_INLINE void store_sum(const struct store *store, size_t at, size_t lanes, bool no_residual,
                             vec sum) {
    store_sums(store, at, (struct sums_layout){1, 1, 1, lanes, no_residual, false}, &sum);
}

/* The block starts `at` floats past the store's place, at the same channel. */
ALWAYS_INLINE void activate_stored(const struct store *store, size_t at, struct pixel_block block) {
    if (store->activation) {
        const struct pixel_block in_memory = block; /* only on this path */
        SIMD_NAME(convoy_activate)
        (store->activation, store->slopes, store->output + at, &in_memory);
    }
}

/* A block of consecutive pixels. */
static inline struct pixel_block pixel_run(const struct store *store, size_t pixels,
                                           size_t channels) {
    return (struct pixel_block){
        .rows = 1, .columns = pixels, .column_step = store->stride, .channels = channels};
}

#endif
