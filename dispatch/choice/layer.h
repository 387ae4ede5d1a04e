/* One convolution, while its kernel is being chosen. */
#ifndef CONVOY_DISPATCH_CHOICE_LAYER_H
#define CONVOY_DISPATCH_CHOICE_LAYER_H

#include "dispatch/dispatcher.h"
#include "dispatch/plan.h"

struct layer {
    convoy_dispatcher *dispatcher;
    const struct conv_request *request;
    struct conv_parameters parameters;
    const char *name;      /* may be null */
    const char *forced;    /* by the convolution's own options; may be null */
    const char *label;     /* starts each message: the name and the shape */
    const char *why_exact; /* null unless the model asks for an exact kernel */
};

static inline void log_refusal(const struct layer *layer, const struct conv_kernel *kernel,
                               const char *reason) {
    convoy_log(&layer->dispatcher->log, CONVOY_LOG_DETAIL, "%s: %s refuses: %s", layer->label,
               kernel->name, reason);
}

#endif
