/* softmax(scale * Q K' + mask) V for each head, without the whole matrix of scores ever being in
 * memory. tensor.h has the conventions. */
#ifndef CONVOY_KERNELS_TENSOR_ATTENTION_H
#define CONVOY_KERNELS_TENSOR_ATTENTION_H

#include "kernels/tensor/tensor.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/* The inputs in their order, and then the output. */
enum attention_operand {
    ATTENTION_Q,    /* queries x depth */
    ATTENTION_K,    /* keys x depth */
    ATTENTION_V,    /* keys x value_depth */
    ATTENTION_MASK, /* queries x keys; may be absent */
    ATTENTION_OUT,  /* queries x value_depth */
    ATTENTION_OPERANDS
};

/* In floats. Except in K and V, `row` or `column` is 1. */
struct head_strides {
    size_t image, head, row, column;
};

/* A query whose scores are all -Inf gives zeros. */
struct attention_params {
    size_t batch, heads;
    size_t heads_per_key; /* neighbouring heads that share their K and V */
    size_t queries, keys, depth, value_depth;
    struct head_strides strides[ATTENTION_OPERANDS];
    float scale;
    bool masked;
    char unused[3];
};
DECLARE_TENSOR_KERNEL(attention)

#pragma GCC diagnostic pop

#endif
