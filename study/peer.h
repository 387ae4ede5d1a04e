/* A peer is another library's convolution, in a module that a study loads. The module calls nothing
 * of convoy's, and the study owns every buffer, so both sides get the same kind of memory. This is
 * not a public interface: a module is built with the study that loads it. */
#ifndef CONVOY_STUDY_PEER_H
#define CONVOY_STUDY_PEER_H

#include "convoy/conv.h"

#include <stdint.h>

#define PEER_INTERFACE 2 /* goes up with any change to this file */
#define PEER_SYMBOL "convoy_study_peer"

struct peer_bytes {
    const uint8_t *input;
    const int16_t *weights; /* from -128 to 127 */
    const int32_t *bias;
    const float *scales; /* for each output channel */
};

/* Images are NHWC, and weights are in ONNX's order. */
struct peer_layer {
    convoy_conv_shape shape;
    convoy_conv_options fusion;   /* with the activation's parameters and any slopes filled in */
    size_t out_height, out_width; /* before the pool */
    const float *input, *weights, *bias, *residual;
    /* Null for a float layer, and then the four above count. Images are unsigned bytes, and every
     * zero point is 0. An output is (sum + bias) * scale, rounded. */
    const struct peer_bytes *bytes;
};

enum peer_buffer {
    PEER_WEIGHTS,
    PEER_SCRATCH, /* other kernels use these first two between its turns */
    PEER_INPUT,
    PEER_OUTPUT,
    PEER_POOLED,
    PEER_BIAS,
    PEER_SLOPES,
    PEER_BUFFER_COUNT
};

struct peer_plan {
    void *conv;
    size_t bytes[PEER_BUFFER_COUNT];
    char detail[128];
};

/* Those that can fail return null, or why they did. */
struct study_peer {
    unsigned interface;
    const char *name;
    const char *first_setup_name; /* for racing only the setup that the library picks itself */
    size_t setup_count;           /* its ways to run a layer. A study finds the fastest */

    /* Holds the library to an instruction set and a number of threads. */
    const char *(*start)(const char *isa, size_t threads);

    /* Destroy `plan->conv` even after a failure. `layer` lasts as long. */
    const char *(*plan)(const struct peer_layer *layer, size_t setup, struct peer_plan *plan);
    void (*destroy)(void *conv);

    /* Takes the buffers, and fills all but the weights. */
    const char *(*bind)(void *conv, void *const buffers[PEER_BUFFER_COUNT]);
    const char *(*pack)(void *conv);
    const char *(*run)(void *conv);
    /* After the first run, writes the result as NHWC. */
    const char *(*read_output)(void *conv, void *output);
};

#endif
