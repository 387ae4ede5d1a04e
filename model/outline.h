/* The inside of an outline, which has more than the public functions show. */
#ifndef CONVOY_MODEL_OUTLINE_INSIDE_H
#define CONVOY_MODEL_OUTLINE_INSIDE_H

#include "convoy/model_outline.h"
#include "model/heap.h"

struct operator_count {
    const char *name; /* with its domain, unless that is ONNX's own: "com.microsoft.QGemm" */
    size_t count;
};

/* The counts leave out what no output depends on. */
struct convoy_outline {
    struct heap heap; /* holds all of the below */
    convoy_declared_tensor *inputs, *outputs;
    size_t input_count, output_count;
    int64_t opset;
    struct operator_count *operators; /* the most common first */
    size_t operator_count, node_count;
    size_t weights, weight_bytes; /* the numbers in initializers and Constant nodes, as stored */
};

#endif
