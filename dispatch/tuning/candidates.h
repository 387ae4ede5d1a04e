/* Which kernels are worth racing on a layer. */
#ifndef CONVOY_DISPATCH_TUNING_CANDIDATES_H
#define CONVOY_DISPATCH_TUNING_CANDIDATES_H

#include "dispatch/choice/layer.h"
#include "dispatch/plan.h"

struct candidate {
    const struct conv_kernel *kernel;
    double cycles; /* estimated, for the whole layer */
};

/* Sets `*usable` if the kernel is selected and can run the layer, and then `*plan` too. A plugin
 * must also pass the check on the layer's shape. */
convoy_status convoy_consider_kernel(const struct layer *layer, struct selection selection,
                                     const struct conv_kernel *kernel, struct conv_plan *plan,
                                     bool *usable);

/* Lists the usable kernels that might win: the rule's choice, the other built-in ones from the best
 * estimate on, and last the plugins. `candidates` has room for every kernel. */
convoy_status convoy_list_candidates(const struct layer *layer, struct selection selection,
                                     bool cold_weights, struct candidate *candidates,
                                     size_t *count);

#endif
