/* Whether an output is right, for `convoy verify` and for the races against other runtimes. */
#ifndef CONVOY_FRAME_DIFFERENCE_H
#define CONVOY_FRAME_DIFFERENCE_H

#include "core/types.h"

struct difference {
    double size;
    double tolerance; /* the most that a right output may have */
    size_t at;        /* the element */
};

/* `actual` has the type and the shape of `expected`. */
struct difference largest_difference(const convoy_tensor *expected, const void *actual);

#endif
