/* One kernel, made ready to run in a race. */
#ifndef CONVOY_DISPATCH_TUNING_READY_KERNEL_H
#define CONVOY_DISPATCH_TUNING_READY_KERNEL_H

#include "dispatch/choice/layer.h"
#include "dispatch/tuning/stand_in.h"

struct ready_kernel {
    struct conv_plan plan;
    struct race_buffers *buffers;
    bool cold_weights;
    struct stand_in kernel_plan; /* of a plugin with cold weights, many copies */
};

/* Plans `request`, and grows the buffers to fit. Unless `cold_bytes` is 0, each run reads its
 * weights from the next part of that much memory. Release `ready` even after a failure. */
convoy_status convoy_ready_kernel(const struct layer *layer, const struct conv_request *request,
                                  const struct conv_kernel *kernel, size_t cold_bytes,
                                  struct race_buffers *buffers, struct ready_kernel *ready);

/* Runs a struct ready_kernel once. The caller has flushed denormals. */
convoy_work_fn convoy_run_ready_kernel;

void convoy_ready_kernel_release(struct ready_kernel *ready);

#endif
