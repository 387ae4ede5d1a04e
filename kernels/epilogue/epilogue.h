/* The epilogue is what a kernel does to each finished sum on its way to the output:
 *
 *     activation(clamp(sum + residual))
 *
 * store.h carries it out, for every kernel. */
#ifndef CONVOY_KERNELS_EPILOGUE_EPILOGUE_H
#define CONVOY_KERNELS_EPILOGUE_EPILOGUE_H

#include "kernels/epilogue/activation.h"

#include <math.h>

struct clamp {
    float min, max; /* infinite where there is no limit */
};

#define NO_CLAMP ((struct clamp){-INFINITY, INFINITY})

static inline bool has_clamp(struct clamp clamp) {
    return clamp.min != -INFINITY || clamp.max != INFINITY;
}

struct epilogue {
    bool residual;
    struct clamp clamp;
    struct activation activation;
    /* Of the slopes or an 8-bit layer's numbers, in bytes from the start of the packed weights. */
    size_t numbers_offset;
};

#define NO_EPILOGUE ((struct epilogue){.clamp = {-INFINITY, INFINITY}})

static inline bool has_activation(const struct epilogue *epilogue) {
    return epilogue->activation.kind != CONVOY_ACTIVATION_NONE;
}

static inline bool has_epilogue(const struct epilogue *epilogue) {
    return epilogue->residual || has_clamp(epilogue->clamp) || has_activation(epilogue);
}

#endif
