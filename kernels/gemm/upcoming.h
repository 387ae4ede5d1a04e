/* What a kernel that goes band by band, and within a band panel by panel, should prefetch. */
#ifndef CONVOY_KERNELS_GEMM_UPCOMING_H
#define CONVOY_KERNELS_GEMM_UPCOMING_H

#include "kernels/gemm/gemm.h"

/* What a thread knows about the band that it is starting. */
struct outlook {
    const struct conv_problem *problem;
    const float *weights; /* all the panels */
    size_t weight_bytes, panels;
    bool first_band, last_band; /* of this thread */
    const float *next_input;    /* the next band's */
    size_t next_input_bytes;
    const void *next_weights; /* the next layer's, or null */
};

/* The span of `pixels` input pixels, or 0 if too much of it is other channels to be worth fetching.
 */
static inline size_t input_bytes_to_fetch(const struct conv_problem *problem, size_t pixels) {
    const bool worthwhile = problem->input_layout == CONVOY_NHWC &&
                            problem->input_stride <= 4 * problem->shape.channels;
    return worthwhile ? pixels * problem->input_stride * sizeof(float) : 0;
}

/* Weights come first, if they are not in the cache: the next panel's, or after the last panel those
 * that the next band or layer starts with. Otherwise each panel fetches a share of the next input.
 */
static inline void choose_upcoming(const struct outlook *outlook, size_t panel, struct gemm *gemm) {
    gemm->upcoming_bytes = 0;
    if (!PREFETCHES) {
        return;
    }
    const size_t panel_bytes =
        gemm_vectors(gemm->channels, gemm->paired) * sizeof(vec) * gemm->taps;
    const bool weights_far = !stays_near(outlook->problem, outlook->weight_bytes);
    if (panel + 1 < outlook->panels && (weights_far || outlook->first_band)) {
        gemm->upcoming = part_at(gemm->weights, panel_bytes);
        gemm->upcoming_bytes = panel_bytes;
    } else if (!outlook->last_band && weights_far) {
        gemm->upcoming = outlook->weights;
        gemm->upcoming_bytes = outlook->weight_bytes / outlook->panels;
    } else if (!outlook->last_band) {
        const size_t share = outlook->next_input_bytes / outlook->panels;
        gemm->upcoming = part_at(outlook->next_input, outlook->first_band ? 0 : panel * share);
        gemm->upcoming_bytes = outlook->first_band ? outlook->next_input_bytes : share;
    } else if (panel + 1 == outlook->panels && outlook->next_weights) {
        gemm->upcoming = outlook->next_weights;
        gemm->upcoming_bytes = NEXT_WEIGHTS_BYTES;
    }
}

#endif
