/* Operators that make constants. */
#include "model/read/constant.h"

#include "model/ops/op.h"

static convoy_status read_tensor(struct graph *graph, const ConvoyOnnx__Attribute *attribute,
                                 struct value *value) {
    if (!attribute->t) {
        return FAIL(CONVOY_INVALID, "its value holds no tensor");
    }
    return convoy_read_constant(&graph->heap, &graph->files, attribute->t, value);
}

static convoy_status infer_constant(struct graph *graph, struct node *node) {
    if (node->proto->n_attribute != 1) {
        return FAIL(CONVOY_INVALID, "it must have exactly one value");
    }
    const ConvoyOnnx__Attribute *attribute = node->proto->attribute[0];
    struct value *output = node->outputs[0];
    if (convoy_attribute(node, "value")) {
        return read_tensor(graph, attribute, output);
    }
    const bool real = strstr(attribute->name, "float") != NULL;
    output->type = real ? CONVOY_FLOAT32 : CONVOY_INT64;
    if (convoy_attribute(node, "value_floats") || convoy_attribute(node, "value_ints")) {
        output->shape = (struct shape){1, {real ? attribute->n_floats : attribute->n_ints}};
        output->data = real ? (const void *)attribute->floats : attribute->ints;
    } else {
        output->data = real ? (const void *)&attribute->f : &attribute->i;
    }
    return CONVOY_OK;
}

static convoy_status infer_filled(struct graph *graph, struct node *node) {
    static const float zero = 0;
    struct value fill = {.type = CONVOY_FLOAT32, .data = &zero}, *output = node->outputs[0];
    if (convoy_attribute(node, "value")) {
        TRY(read_tensor(graph, convoy_attribute(node, "value"), &fill));
    }
    if (!fill.data) {
        return FAIL(CONVOY_UNSUPPORTED, "its value is %s, which is not supported here",
                    convoy_type_name(fill.foreign_type));
    }
    if (shape_count(&fill.shape) != 1) {
        return FAIL(CONVOY_INVALID, "its value must be one element");
    }
    output->type = fill.type;
    output->foreign_type = fill.foreign_type;
    output->half = fill.half;
    TRY(convoy_read_dims(node, 0, &output->shape));
    TRY(convoy_check_size(&output->shape, output->type));
    const size_t bytes = value_bytes(output), element = type_bytes(fill.type);
    char *data = convoy_heap_allocate(&graph->heap, bytes, 1);
    for (size_t i = 0; data && i < bytes; i += element) {
        memcpy(data + i, fill.data, element);
    }
    output->data = data;
    output->home = HOME_OWN_BLOCK;
    return data ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static size_t clamped_axis(int64_t axis, size_t rank) {
    if (axis < 0) {
        return axis < -(int64_t)rank ? 0 : (size_t)(axis + (int64_t)rank);
    }
    return size_min((size_t)axis, rank);
}

static convoy_status give_integers(struct graph *graph, struct value *output,
                                   const size_t *values) {
    const size_t count = shape_count(&output->shape);
    int64_t *data = convoy_heap_allocate(&graph->heap, count, sizeof *data);
    for (size_t i = 0; data && i < count; i++) {
        data[i] = (int64_t)values[i];
    }
    output->type = CONVOY_INT64;
    output->data = data;
    return data ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static convoy_status infer_shape(struct graph *graph, struct node *node) {
    const struct shape *shape = &node->inputs[0]->shape;
    const size_t start = clamped_axis(convoy_int_attribute(node, "start", 0), shape->rank);
    const size_t end = clamped_axis(convoy_int_attribute(node, "end", INT64_MAX), shape->rank);
    node->outputs[0]->shape = (struct shape){1, {size_max(start, end) - start}};
    return give_integers(graph, node->outputs[0], shape->dims + start);
}

static convoy_status infer_size(struct graph *graph, struct node *node) {
    const size_t count = shape_count(&node->inputs[0]->shape);
    return give_integers(graph, node->outputs[0], &count);
}

const struct op convoy_constant_ops[] = {
    OP("Constant", infer_constant, NULL, 0, 0,
       "value:t value_float:f value_floats:F value_int:i value_ints:I"),
    OP("ConstantOfShape", infer_filled, NULL, 1, 1, "value:t", .fixed = ALL_OPERANDS),
    OP("Shape", infer_shape, NULL, 1, 1, "start:i end:i",
       .traits = READS_ANY_TYPE | READS_ONLY_SHAPE),
    OP("Size", infer_size, NULL, 1, 1, "", .traits = READS_ANY_TYPE | READS_ONLY_SHAPE),
    {0},
};
