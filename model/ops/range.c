/* Range, whose operands decide its shape. So it is always a constant. */
#include "model/ops/op.h"

static convoy_status read_scalar(const struct value *value, long double *number) {
    if (shape_count(&value->shape) != 1) {
        return FAIL(CONVOY_INVALID, "\"%s\" must be one number", value->name);
    }
    *number = convoy_element(onnx_type(value), value->data, 0);
    return CONVOY_OK;
}

/* Rounds as ONNX's shape inference does, since that can change the count by one. */
static long double count_steps(const struct value *like, long double start, long double limit,
                               long double delta) {
    if (like->type == CONVOY_FLOAT32) {
        return ceil(((float)limit - (float)start) / (double)delta);
    }
    return like->foreign_type == ONNX_FLOAT64
               ? ceil(((double)limit - (double)start) / (double)delta)
               : ceill((limit - start) / delta);
}

static convoy_status infer_range(struct graph *graph, struct node *node) {
    struct value *output = node->outputs[0];
    const int type = onnx_type(node->inputs[0]);
    TRY(convoy_check_same_types(node));
    if (!convoy_can_convert_to(type)) {
        return FAIL(CONVOY_UNSUPPORTED, "a range of %s is not supported", convoy_type_name(type));
    }
    long double start, limit, delta;
    TRY(read_scalar(node->inputs[0], &start));
    TRY(read_scalar(node->inputs[1], &limit));
    TRY(read_scalar(node->inputs[2], &delta));
    const long double count = count_steps(node->inputs[0], start, limit, delta);
    if (delta == 0 || isnan(count)) {
        return FAIL(CONVOY_INVALID, "a step of %Lg from %Lg never reaches %Lg", delta, start,
                    limit);
    }
    output->foreign_type = node->inputs[0]->foreign_type;
    output->shape = (struct shape){1, {(size_t)fmin(fmax((double)count, 0), UINT32_MAX)}};
    TRY(convoy_check_size(&output->shape, output->type));
    void *elements = convoy_heap_allocate(&graph->heap, value_bytes(output), 1);
    for (size_t i = 0; elements && i < output->shape.dims[0]; i++) {
        convoy_set_element(type, start + (long double)i * delta, elements, i);
    }
    output->data = elements;
    output->home = HOME_OWN_BLOCK;
    return elements ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

const struct op convoy_range_ops[] = {
    OP("Range", infer_range, NULL, 3, 3, "stash_type:i", .fixed = ALL_OPERANDS,
       .traits = READS_ANY_TYPE),
    {0},
};
