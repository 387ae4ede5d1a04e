/* Products of matrices that are not packed beforehand. */
#ifndef CONVOY_MODEL_OPS_MATMUL_H
#define CONVOY_MODEL_OPS_MATMUL_H

#include "model/plan/planner.h"

/* Makes `out`, row-major, and computes scale * left * right there. The views' last two axes are the
 * matrices, with any strides, and their other axes broadcast. */
convoy_status convoy_plan_matmul(struct planner *planner, const struct view *left,
                                 const struct view *right, float scale, struct view *out);

#endif
