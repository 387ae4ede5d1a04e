/* Running a kernel's tasks as no thread pool would, to expose any that depend on each other. */
#ifndef CONVOY_DISPATCH_CHECK_PIECES_H
#define CONVOY_DISPATCH_CHECK_PIECES_H

#include "dispatch/stages.h"

struct pieces {
    struct job kernel;
    uint64_t seed;
    uint32_t *merged; /* what the pieces have written so far */
    size_t words;     /* that the kernel's output spans */
    bool overlap;     /* two pieces wrote the same output */
};

/* Changes `stages` so that the kernel's tasks run in uneven pieces, from last to first. Each piece
 * finds nothing but NaN in the output and the scratch. Release `pieces->merged` after the run. */
convoy_status convoy_cut_into_pieces(struct conv_stages *stages, uint64_t seed,
                                     struct pieces *pieces);

#endif
