/* Just enough of ONNX's format to save a model of one node, and its tensors. */
#ifndef CONVOY_TESTS_CLI_SUPPORT_ONNX_H
#define CONVOY_TESTS_CLI_SUPPORT_ONNX_H

#include <stddef.h>

/* Shapes are text, such as "1x?x3", where ? is symbolic. */
struct one_node {
    const char *op_type, *name;
    const char *a_shape;
    const char *b_shape;   /* of a second input, `b`; or null */
    const float *b_values; /* make `b` a weight instead */
    int a_type, b_type;    /* ONNX's numbers; 0 is float */
};

/* Its input is `a` and its output `y`. */
void save_model(const char *path, struct one_node node);

void save_tensor_proto(const char *path, const char *name, const char *shape, const float *values);

#endif
