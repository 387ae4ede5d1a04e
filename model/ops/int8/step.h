/* The operators that work on 8-bit tensors. No file can name them: model/passes/int8/ makes them.
 * They read unsigned bytes, and each node's `int8` has its numbers. */
#ifndef CONVOY_MODEL_OPS_INT8_STEP_H
#define CONVOY_MODEL_OPS_INT8_STEP_H

#include "dispatch/quantized.h"
#include "kernels/tensor/quantized.h"
#include "model/ops/quantize.h"

/* A function of one byte, whose results are floats or 8-bit integers. */
struct table {
    float entries[TABLE_BYTES];
    struct quantization plain; /* if it only dequantises; otherwise the scale is 0 */
    /* If it only changes the quantisation: its steps in one of the input's, and the input's zero
     * point. Otherwise they are of no use. */
    float slope;
    uint8_t input_zero_point;
};

/* A convolution, or a product with constant weights. */
struct int8_layer {
    convoy_conv_shape shape;
    struct conv_quantization quantization; /* but for the table, which is the step's */
    const int32_t *bias;
    size_t packed_steps; /* how many went into that: the node's own bias, and arithmetic after it */
    struct value *residual;
    size_t pool_height, pool_width; /* zero without a pool */
};

struct int8_step {
    const char *operators;     /* "Conv+Sigmoid+Mul"; null if it only changes the quantisation */
    bool varies;               /* its numbers may, with the model's inputs */
    const struct table *table; /* a Table's own. Layers, sums and products may end with one */
    struct rescaling numbers;  /* of a sum, product, average or softmax */
    struct pool_params pool;
    struct int8_layer layer;
};

extern const struct op convoy_table_op, convoy_int8_add_op, convoy_int8_mul_op,
    convoy_int8_max_pool_op, convoy_int8_average_op, convoy_int8_softmax_op, convoy_int8_conv_op,
    convoy_int8_dense_op;

/* Whether sums and products of a ratio of scales stay finite. */
static inline bool is_moderate(double ratio) {
    return fabs(ratio) < 1e20;
}

/* The entry as it is stored, of a table that gives integers. */
static inline uint8_t byte_at(const struct table *table, size_t index) {
    return (uint8_t)(int)table->entries[index];
}

static inline bool changes_no_byte(const struct table *table) {
    size_t same = 0;
    while (same < TABLE_BYTES && table->entries[same] == (float)same) {
        same++;
    }
    return same == TABLE_BYTES;
}

/* Whether a multiplication and a rounding give what the table does, for the bytes in `from`. That
 * is quicker, but a product is not always a quotient's equal. */
bool convoy_as_rescaling(const struct table *table, struct byte_range from, struct byte_range *to);

#endif
