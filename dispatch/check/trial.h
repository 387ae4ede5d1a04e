/* One run of a kernel in guarded buffers. */
#ifndef CONVOY_DISPATCH_CHECK_TRIAL_H
#define CONVOY_DISPATCH_CHECK_TRIAL_H

#include "dispatch/check/check.h"
#include "dispatch/check/guard.h"

enum buffer {
    INPUT,
    RESIDUAL,
    SCALES,
    WEIGHTS,
    BIAS,
    WRITING, /* where the kernel packs or plans; it runs from a copy, as a compiled model does */
    PACKED,
    PLAN,
    SCRATCH,
    OUTPUT,
    BUFFER_COUNT
};

struct trial {
    const struct check_case *check;
    const struct conv_kernel *kernel;
    const struct check_data *data;
    enum placement placement;
    size_t threads;
    bool strided;                /* NHWC images are slices of wider ones */
    bool in_pieces;              /* see pieces.h */
    bool for_sums;               /* an 8-bit layer gives those in place of its bytes */
    struct conv_request request; /* what was run */
    struct guarded buffers[BUFFER_COUNT];
};

/* Leaves a dense output in the trial's buffers, unless `result` says that the kernel refused or
 * wrote where it must not. Release the trial even after a failure. */
convoy_status convoy_run_trial(struct trial *trial, struct check_result *result);
void convoy_release_trial(struct trial *trial);

#endif
