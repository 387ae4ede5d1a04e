#include "kernels/int8/winograd/products.h"

#include "core/memory.h"

enum {
    PREFETCH_DISTANCE = 8 << 10
};

/* Some tiles at one place. */
struct group {
    const uint16_t *inputs;
    const int16_t *weights;
    uint32_t *products;
};

/* The groups of one place all read the same weights, so each fetches a share of later ones. */
struct prefetcher {
    uintptr_t next;
    size_t step;
};

ALWAYS_INLINE void multiply_group(const struct integer_products *job, struct group group,
                                  struct prefetcher *prefetcher, size_t tiles, size_t vectors) {
    const size_t step_weights = vectors * LANES * DEPTH_STEP;
    const uint16_t *inputs[TILES_TOGETHER];
    ivec sums[TILES_TOGETHER][2];
    FOR_EACH_UNROLLED (tile, tiles) {
        inputs[tile] = opaque(group.inputs + tile * job->tile_step);
        FOR_EACH_UNROLLED (vector, vectors) {
            sums[tile][vector] = ivec_broadcast(0);
        }
    }
    size_t channel = 0;
    do {
        FOR_EACH_UNROLLED (line, divide_up(step_weights * sizeof(int16_t), CACHE_LINE)) {
            PREFETCH((const void *)prefetcher->next, 0, 2); // NOLINT(performance-no-int-to-ptr)
            prefetcher->next += prefetcher->step;
        }
        FOR_EACH_UNROLLED (pair, DEPTH_STEP / 2) {
            ivec weights[2];
            FOR_EACH_UNROLLED (vector, vectors) {
                weights[vector] = ivec_load(group.weights + (pair * vectors + vector) * 2 * LANES);
            }
            FOR_EACH_UNROLLED (tile, tiles) {
                const ivec input = ivec_broadcast_from(inputs[tile] + channel + 2 * pair);
                ivec_add_pairs_to_each(sums[tile], input, weights, vectors);
            }
        }
        group.weights += step_weights;
        channel += DEPTH_STEP;
    } while (channel < job->depth);
    FOR_EACH_UNROLLED (tile, tiles) {
        FOR_EACH_UNROLLED (vector, vectors) {
            ivec_store(group.products + vector * LANES, sums[tile][vector]);
        }
        group.products = (uint32_t *)opaque(group.products + job->places * PANEL_SUMS);
    }
}

ALWAYS_INLINE void multiply_any_group(const struct integer_products *job, struct group group,
                                      struct prefetcher *prefetcher, size_t tiles, size_t vectors) {
#define CASE(count)                                                                                \
    case count:                                                                                    \
        multiply_group(job, group, prefetcher, count, vectors);                                    \
        break
    switch (tiles) {
        CASE(1);
        CASE(2);
        CASE(3);
        CASE(4);
        CASE(5);
        CASE(6);
#if REGISTERS > 16
        CASE(7);
        CASE(8);
#endif
    default:
        UNREACHABLE();
    }
#undef CASE
}

ALWAYS_INLINE void multiply(const struct integer_products job, size_t vectors) {
    const size_t groups = divide_up(job.tiles, TILES_TOGETHER);
    const size_t smaller = job.tiles / groups, larger_groups = job.tiles % groups;
    struct prefetcher prefetcher = {.step = divide_up(CACHE_LINE, groups)};
    for (size_t place = 0; place < job.places; place++) {
        struct group group = {job.inputs + place * job.place_step,
                              job.weights + place * job.depth * vectors * LANES,
                              job.products + place * PANEL_SUMS};
        prefetcher.next = (uintptr_t)group.weights + PREFETCH_DISTANCE;
        for (size_t i = 0, done = 0; i < groups; i++) {
            const size_t tiles = smaller + (i < larger_groups);
            multiply_any_group(&job,
                               (struct group){group.inputs + done * job.tile_step, group.weights,
                                              group.products + done * job.places * PANEL_SUMS},
                               &prefetcher, tiles, vectors);
            done += tiles;
        }
    }
}

void INT8_NAME(convoy_multiply_integer_tiles)(const struct integer_products *job) {
    if (job->vectors == 2) {
        multiply(*job, 2);
    } else {
        multiply(*job, 1);
    }
}
