#include "cli/info/shape_text.h"

#include <inttypes.h>
#include <stdio.h>

struct declared_text declared_shape_text(const convoy_declared_tensor *tensor) {
    struct declared_text shape;
    snprintf(shape.text, sizeof shape.text, tensor->has_shape ? "scalar" : "any shape");
    for (size_t axis = 0, used = 0; axis < tensor->rank && used < sizeof shape.text; axis++) {
        char *end = shape.text + used;
        const size_t room = sizeof shape.text - used;
        const char *cross = axis ? "x" : "";
        used += (size_t)(tensor->dims[axis] >= 0
                             ? snprintf(end, room, "%s%" PRId64, cross, tensor->dims[axis])
                             : snprintf(end, room, "%s<%s>", cross,
                                        tensor->symbols[axis] ? tensor->symbols[axis] : "?"));
    }
    return shape;
}
