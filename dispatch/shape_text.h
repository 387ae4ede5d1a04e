/* Reading a SHAPE as commands take it: with fusion among its items. */
#ifndef CONVOY_DISPATCH_SHAPE_TEXT_H
#define CONVOY_DISPATCH_SHAPE_TEXT_H

#include "dispatch/problem.h"

struct conv_description {
    convoy_conv_shape shape;
    convoy_conv_options fusion; /* ready to use, but for any slopes that its activation needs */
    enum element_type type;
    struct quantized_form form; /* only what the text names: "table", "rescale" or "wide" */
    bool has_fusion;            /* or any of those */
};

/* Reads and validates "1x8x14x14,k=16,f=3,p=1,residual,relu". Fails as convoy_conv_create does. */
convoy_status convoy_read_conv_text(const char *text, struct conv_description *description);

/* The request for one thread. In an 8-bit layer, an activation is a table, and a clamp costs
 * nothing: it only moves the limits of the rounding. */
convoy_status convoy_described_request(const struct conv_description *description,
                                       struct conv_request *request);

#endif
