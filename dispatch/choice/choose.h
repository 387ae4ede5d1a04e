/* Choosing the kernel for one convolution: forced, remembered, measured, or by rule. */
#ifndef CONVOY_DISPATCH_CHOICE_CHOOSE_H
#define CONVOY_DISPATCH_CHOICE_CHOOSE_H

#include "dispatch/choice/choice.h"
#include "dispatch/choice/layer.h"

/* `choice` starts zeroed. Release its candidates even after a failure. */
convoy_status convoy_choose(const struct layer *layer, struct conv_plan *plan,
                            struct choice *choice);

#endif
