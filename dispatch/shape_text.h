/* Reading a SHAPE as commands take it: with fusion among its items. */
#ifndef CONVOY_DISPATCH_SHAPE_TEXT_H
#define CONVOY_DISPATCH_SHAPE_TEXT_H

#include "convoy/conv.h"

struct conv_description {
    convoy_conv_shape shape;
    convoy_conv_options fusion; /* ready to use, but for any slopes that its activation needs */
    bool has_fusion;
};

/* Reads and validates "1x8x14x14,k=16,f=3,p=1,residual,relu". Fails as convoy_conv_create does. */
convoy_status convoy_read_conv_text(const char *text, struct conv_description *description);

#endif
