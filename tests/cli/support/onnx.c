#include "tests/cli/support/onnx.h"

#include "tests/cli/support/writers.h"

#include <stdlib.h>
#include <string.h>

/* The numbers beside each value below are ONNX's field numbers. */

static void put_varint(struct buffer *message, uint64_t value) {
    for (; value > 127; value >>= 7) {
        put_number(message, value | 128, 1, false);
    }
    put_number(message, value, 1, false);
}

static void put_integer(struct buffer *message, unsigned field, uint64_t value) {
    put_varint(message, field << 3);
    put_varint(message, value);
}

static void put_field(struct buffer *message, unsigned field, const void *data, size_t size) {
    put_varint(message, field << 3 | 2);
    put_varint(message, size);
    put_bytes(message, data, size);
}

static void put_text(struct buffer *message, unsigned field, const char *text) {
    put_field(message, field, text, strlen(text));
}

static void put_message(struct buffer *message, unsigned field, const struct buffer *inner) {
    put_field(message, field, inner->data, inner->size);
}

static const char *next_dimension(const char *shape) {
    const char *cross = strchr(shape, 'x');
    return cross ? cross + 1 : NULL;
}

static struct buffer tensor_proto(const char *name, const char *shape, const float *values) {
    struct buffer tensor = {0};
    size_t count = 1;
    for (; shape; shape = next_dimension(shape)) {
        put_integer(&tensor, 1, strtoull(shape, NULL, 10));
        count *= strtoull(shape, NULL, 10);
    }
    put_integer(&tensor, 2, 1);
    put_text(&tensor, 8, name);
    put_field(&tensor, 9, values, count * sizeof *values);
    return tensor;
}

static void put_value_info(struct buffer *graph, unsigned field, const char *name,
                           const char *shape, int element_type) {
    struct buffer dims = {0}, tensor_type = {0}, type = {0}, info = {0};
    for (; shape; shape = next_dimension(shape)) {
        struct buffer dim = {0};
        if (*shape != '?') {
            put_integer(&dim, 1, strtoull(shape, NULL, 10));
        }
        put_message(&dims, 1, &dim);
    }
    put_integer(&tensor_type, 1, element_type ? (uint64_t)element_type : 1);
    if (dims.size) {
        put_message(&tensor_type, 2, &dims);
    }
    put_message(&type, 1, &tensor_type);
    put_text(&info, 1, name);
    put_message(&info, 2, &type);
    put_message(graph, field, &info);
}

void save_model(const char *path, struct one_node node) {
    struct buffer step = {0}, graph = {0}, opset = {0}, model = {0};
    put_text(&step, 1, "a");
    put_value_info(&graph, 11, "a", node.a_shape, node.a_type);
    if (node.b_values) {
        const struct buffer weight = tensor_proto("b", node.b_shape, node.b_values);
        put_message(&graph, 5, &weight);
    } else if (node.b_shape) {
        put_value_info(&graph, 11, "b", node.b_shape, node.b_type);
    }
    if (node.b_shape) {
        put_text(&step, 1, "b");
    }
    put_text(&step, 2, "y");
    put_text(&step, 3, node.name ? node.name : "only");
    put_text(&step, 4, node.op_type);
    put_message(&graph, 1, &step);
    put_value_info(&graph, 12, "y", NULL, node.a_type);
    put_integer(&opset, 2, 13);
    put_integer(&model, 1, 7);
    put_message(&model, 7, &graph);
    put_message(&model, 8, &opset);
    save_bytes(path, bytes_of(&model));
}

void save_tensor_proto(const char *path, const char *name, const char *shape, const float *values) {
    const struct buffer tensor = tensor_proto(name, shape, values);
    save_bytes(path, bytes_of(&tensor));
}
