/* A peer for layers of one channel and a 1x1 filter. Its setups are slow, wrong, refused and quick.
 */
#include "study/peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum setup {
    SLOW,
    WRONG,
    REFUSED,
    QUICK,
    SETUP_COUNT
};

struct conv {
    const struct peer_layer *layer;
    size_t setup, pixels;
    float *weight, *output;
};

static const char *start(const char *isa, size_t threads) {
    (void)isa;
    return threads > 1 ? "it has one thread" : NULL;
}

static const char *plan(const struct peer_layer *layer, size_t setup, struct peer_plan *result) {
    if (setup == REFUSED || layer->bytes || layer->shape.channels > 1) {
        return "it has one channel";
    }
    const size_t pixels = layer->out_height * layer->out_width;
    struct conv *conv = result->conv = malloc(sizeof *conv);
    if (!conv) {
        return "out of memory";
    }
    *conv = (struct conv){.layer = layer, .setup = setup, .pixels = pixels};
    result->bytes[PEER_WEIGHTS] = sizeof(float);
    result->bytes[PEER_OUTPUT] = pixels * sizeof(float);
    snprintf(result->detail, sizeof result->detail, "setup %zu", setup);
    return NULL;
}

static const char *bind(void *context, void *const buffers[PEER_BUFFER_COUNT]) {
    struct conv *conv = context;
    conv->weight = buffers[PEER_WEIGHTS];
    conv->output = buffers[PEER_OUTPUT];
    return NULL;
}

static const char *pack(void *context) {
    const struct conv *conv = context;
    *conv->weight = *conv->layer->weights;
    return NULL;
}

static const char *run(void *context) {
    const struct conv *conv = context;
    const struct peer_layer *layer = conv->layer;
    volatile float *output = conv->output;
    const size_t pixels = conv->setup == WRONG ? 1 : conv->pixels;
    for (size_t repeat = 0; repeat < (conv->setup == SLOW ? 1000 : 1); repeat++) {
        for (size_t i = 0; i < pixels; i++) {
            output[i] = *layer->bias + *conv->weight * layer->input[i];
        }
    }
    return *conv->weight == *layer->weights ? NULL : "another's weights are in place";
}

static const char *read_output(void *context, void *output) {
    const struct conv *conv = context;
    memcpy(output, conv->output, conv->pixels * sizeof(float));
    return NULL;
}

CONVOY_API const struct study_peer convoy_study_peer = {.interface = PEER_INTERFACE,
                                                        .name = "fake",
                                                        .first_setup_name = "fake_first",
                                                        .setup_count = SETUP_COUNT,
                                                        .start = start,
                                                        .plan = plan,
                                                        .destroy = free,
                                                        .bind = bind,
                                                        .pack = pack,
                                                        .run = run,
                                                        .read_output = read_output};
