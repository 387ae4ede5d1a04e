/* Every target of `convoy compile`, on any CPU.
 *
 * Choosing, packing and planning are a set's own code, which a CPU without the set cannot run. So
 * the kernels' sources are built once more for each set, against kernels/simd/emulated.h. That is
 * the set's twin: it makes the same bytes as the real one, and cannot run them. The scalar set
 * needs no twin, since any CPU runs it. Only the command and the tests link all this. */
#ifndef CONVOY_DISPATCH_TARGETS_TARGETS_H
#define CONVOY_DISPATCH_TARGETS_TARGETS_H

#include "dispatch/target.h"

/* Reads a set's name, or one with a feature: "avx512+vnni". Ignores letter case, and fails listing
 * the valid names. The target is foreign unless this CPU has all that it may need. */
convoy_status convoy_read_target(const char *name, struct target *target);

/* A usual CPU whose best set is `isa`, which is not generic. */
const struct foreign_cpu *convoy_foreign_cpu(enum isa isa);

/* The generic kernels, the twins' and the scalar ones. */
extern const struct conv_kernel *const convoy_portable_kernels[];
extern const size_t convoy_portable_kernel_count;

#endif
