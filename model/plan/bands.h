/* Running a chain of convolutions band by band, so that the images between them stay in the cache.
 *
 *     whole:   expand ──── 4.8 MB ────► depthwise ──── 1.2 MB ────► project
 *     banded:  expand, depthwise and project on the first few rows; then all three on the next few
 *
 * Each image inside the chain shrinks to a window of rows. A filter higher than one row needs the
 * last rows of the band before too, so a copy moves those to the top of the window.
 *
 * A chain may end with the mean of each row of its output, which then finds the rows in the cache.
 */
#ifndef CONVOY_MODEL_PLAN_BANDS_H
#define CONVOY_MODEL_PLAN_BANDS_H

#include "dispatch/conv.h"
#include "model/plan/planner.h"

enum {
    LONGEST_BAND_CHAIN = 4
};

/* Consecutive convolutions, each of whose outputs only the next one reads. */
struct band_chain {
    const struct draft *layers[LONGEST_BAND_CHAIN];
    size_t length;
    size_t band_rows;              /* of the last layer's output */
    const struct draft *row_means; /* a step that reduces each row of that output, or null */
};

static inline const struct conv_problem *problem_of(const struct draft *draft) {
    return &draft->step.layer.conv->plan.whole;
}

static inline size_t output_row_bytes(const struct conv_problem *problem) {
    return pooled_width(problem) * problem->output_stride * output_element_bytes(problem);
}

static inline size_t input_row_bytes(const struct conv_problem *problem) {
    return problem->shape.width * problem->input_stride * element_bytes(problem->type);
}

/* What one layer does in one band. Rows are counted in whole images. */
struct band_part {
    size_t first_row, rows; /* that it computes; `rows` may be 0 */
    size_t first_input_row;
    size_t window_start; /* the row at the top of its output's window, while it runs */
    struct conv_request request;
};

/* Steps from the band in `parts`, which starts zeroed, to the next. False if a layer would see
 * nothing but padding, or if the rows to keep would overlap their new place. */
bool convoy_next_band(const struct band_chain *chain, struct band_part parts[LONGEST_BAND_CHAIN]);

static inline bool is_last_band(const struct band_chain *chain, const struct band_part *parts) {
    const size_t last = chain->length - 1;
    return parts[last].first_row + parts[last].rows ==
           pooled_height(problem_of(chain->layers[last]));
}

/* Appends the steps of every band to the planner's. The chain's own are no longer among those. */
convoy_status convoy_emit_bands(struct planner *planner, const struct band_chain *chain);

#endif
