/* Choosing by measurement: from the tuning file, or by a race held now. */
#ifndef CONVOY_DISPATCH_TUNING_TUNER_H
#define CONVOY_DISPATCH_TUNING_TUNER_H

#include "dispatch/choice/choice.h"
#include "dispatch/choice/layer.h"
#include "dispatch/plan.h"

/* Replaces the rule's `plan` and the `choice` where the dispatcher's settings allow. */
convoy_status convoy_tune(const struct layer *layer, struct selection selection,
                          struct conv_plan *plan, struct choice *choice);

#endif
