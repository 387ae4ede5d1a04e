/* A large model's weights come from the last-level cache or from memory, and a layer that starts by
 * waiting for them loses several microseconds. So each convolution is told what to fetch as it
 * ends. */
#include "dispatch/conv.h"
#include "dispatch/dispatcher.h"
#include "model/plan/planner.h"

/* A convolution and a dense layer both have their weights as their second input. */
static struct buffer *weights_of(const struct draft *draft) {
    struct buffer *buffer = draft->buffers[CONV_PACKED];
    return buffer && buffer->place.region == REGION_CONSTANT && draft->step.layer.flops ? buffer
                                                                                        : NULL;
}

void convoy_link_next_weights(struct planner *planner) {
    size_t total_bytes = 0;
    for (const struct draft *draft = planner->first_draft; draft; draft = draft->next) {
        total_bytes += weights_of(draft) ? weights_of(draft)->bytes : 0;
    }
    if (total_bytes <= convoy_dispatcher_caches(planner->dispatcher).second_level) {
        return;
    }
    /* Only the kernels on the GEMM tile prefetch, so a depthwise layer between two is passed over.
     */
    struct draft *waiting = NULL;
    for (struct draft *draft = planner->first_draft; draft; draft = draft->next) {
        struct buffer *weights = weights_of(draft);
        const convoy_conv *conv = draft->step.layer.conv;
        if (!weights || (conv && conv->plan.whole.shape.groups > 1)) {
            continue;
        }
        if (waiting && weights->bytes >= NEXT_WEIGHTS_BYTES) {
            waiting->buffers[CONV_NEXT_WEIGHTS] = weights;
        }
        waiting = conv ? draft : NULL;
    }
}
