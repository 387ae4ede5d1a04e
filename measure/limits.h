/* What one core of this machine can do at best, measured now. `isa` must be one that it has. */
#ifndef CONVOY_MEASURE_LIMITS_H
#define CONVOY_MEASURE_LIMITS_H

#include "convoy/status.h"
#include "kernels/isa.h"

#include <stddef.h>

/* Each probes for about `duration_us`, and reports its median sample, as a kernel's timing does.
 * Speed drifts, so take a limit right beside the timing that it is compared with. */

convoy_status convoy_peak_gflops(enum isa isa, double duration_us, double *gflops);

/* Reads `bytes` over and over, so the size decides which cache, or memory, is measured. */
convoy_status convoy_peak_bandwidth(enum isa isa, size_t bytes, double duration_us,
                                    double *gigabytes_per_second);

#endif
