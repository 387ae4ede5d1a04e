/* One convolution in oneDNN, set up as its user would for the fastest inference. */
#ifndef CONVOY_BENCH_COMPARE_ONEDNN_H
#define CONVOY_BENCH_COMPARE_ONEDNN_H

#include "bench/compare/race.h"
#include "kernels/kernel.h"

/* Activations are NHWC, and weights are in ONNX's order. */
struct layer_data {
    struct conv_problem problem;
    float *input, *weights, *bias;
};

/* Holds oneDNN to the dispatcher's instruction set and threads. Call it once, before the rest. */
convoy_status start_onednn(const convoy_dispatcher *dispatcher);

/* Such as "oneDNN 3.13.4". The text is static. */
const char *onednn_version(void);

struct onednn_conv;

enum onednn_choice {
    ONEDNN_FASTEST, /* races its layouts against each other */
    ONEDNN_OWN      /* takes what it picks for the format `any` */
};

/* Reorders the input and the weights. The output stays in the layout that oneDNN prefers. */
convoy_status create_onednn_conv(const struct layer_data *data, const struct race_rules *rules,
                                 enum onednn_choice choice, struct onednn_conv **fastest);
void destroy_onednn_conv(struct onednn_conv *conv);

/* `conv` is a struct onednn_conv. */
convoy_status run_onednn_conv(void *conv);

/* Runs the convolution, and writes its output as NHWC. */
convoy_status read_onednn_output(struct onednn_conv *conv, float *output);

/* Its implementation and layout, such as "brg_conv_fwd:avx512_core any". */
const char *describe_onednn_conv(const struct onednn_conv *conv);

#endif
