/* MatMulInteger, and the operators of ONNX Runtime that scale its sums. */
#include "model/ops/quantized/operands.h"

enum side {
    LEFT,
    RIGHT
};

/* A scale or a zero point is one number, or one for each row on the left or column on the right.
 * This gives it a shape that broadcasts to both its matrix and the product. */
static convoy_status align(struct graph *graph, struct node *node, const struct value *matrix,
                           enum side side, const char *what, struct value **numbers) {
    struct shape shape = (*numbers)->shape, whole;
    if (shape_count(&shape) == 1) {
        shape.rank = 0;
    } else if (shape.rank == 1 && side == LEFT) {
        shape = (struct shape){2, {shape.dims[0], 1}};
    }
    if (shape.rank && (matrix->shape.rank < 2 || dim_from_end(&shape, side == RIGHT) != 1 ||
                       convoy_broadcast(&shape, &matrix->shape, &whole) != CONVOY_OK ||
                       !same_shape(&whole, &matrix->shape))) {
        return FAIL(CONVOY_INVALID, "its %s \"%s\" of %s does not fit the %s of %s", what,
                    (*numbers)->name, convoy_shape_text(&(*numbers)->shape).text,
                    side == LEFT ? "rows" : "columns", convoy_shape_text(&matrix->shape).text);
    }
    return convoy_add_reshape(graph, node, shape, numbers);
}

static convoy_status read_zero_point(struct graph *graph, struct node *node,
                                     const struct value *matrix, enum side side,
                                     struct value **zero_point) {
    TRY(convoy_check_bytes(matrix));
    TRY(convoy_check_zero_point(*zero_point, NULL, onnx_type(matrix)));
    return *zero_point ? align(graph, node, matrix, side, "zero point", zero_point) : CONVOY_OK;
}

static convoy_status check_depth(const struct shape *a, const struct shape *b) {
    if (!a->rank || !b->rank || dim_from_end(a, 0) != dim_from_end(b, b->rank > 1)) {
        return FAIL(CONVOY_INVALID, "matrices of %s and %s cannot be multiplied",
                    convoy_shape_text(a).text, convoy_shape_text(b).text);
    }
    return CONVOY_OK;
}

static convoy_status add_centred_floats(struct graph *graph, struct node *node,
                                        struct value *zero_point, struct value **matrix) {
    TRY(convoy_add_cast(graph, node, CONVOY_FLOAT32, matrix));
    if (!zero_point) {
        return CONVOY_OK;
    }
    TRY(convoy_add_cast(graph, node, CONVOY_FLOAT32, &zero_point));
    return convoy_add_node(graph, node, NODE("Sub", {*matrix, zero_point}), matrix);
}

static convoy_status add_slice(struct graph *graph, struct node *node, int64_t axis, int64_t start,
                               int64_t end, struct value **value) {
    return convoy_add_node(
        graph, node,
        NODE("Slice", {*value},
             .attributes = {INTS_ATTRIBUTE("axes", &axis, 1), INTS_ATTRIBUTE("starts", &start, 1),
                            INTS_ATTRIBUTE("ends", &end, 1)}),
        value);
}

/* So few products of two differences of bytes stay under 2^24, where floats are exact. So the float
 * kernels add up pieces of that depth, and the pieces are added as integers. */
static convoy_status add_sums_in_floats(struct graph *graph, struct node *node, struct quantized a,
                                        struct quantized b, struct value **sums) {
    enum {
        EXACT_DEPTH = 256
    };
    const int64_t depth = (int64_t)dim_from_end(&a.integers->shape, 0);
    TRY(add_centred_floats(graph, node, a.zero_point, &a.integers));
    TRY(add_centred_floats(graph, node, b.zero_point, &b.integers));
    *sums = NULL;
    for (int64_t first = 0; first < depth || !*sums; first += EXACT_DEPTH) {
        struct value *left = a.integers, *right = b.integers, *piece;
        TRY(add_slice(graph, node, -1, first, first + EXACT_DEPTH, &left));
        TRY(add_slice(graph, node, right->shape.rank > 1 ? -2 : -1, first, first + EXACT_DEPTH,
                      &right));
        TRY(convoy_add_node(graph, node, NODE("MatMul", {left, right}), &piece));
        TRY(convoy_add_cast(graph, node, CONVOY_INT32, &piece));
        TRY(*sums ? convoy_add_node(graph, node, NODE("Add", {*sums, piece}), &piece) : CONVOY_OK);
        *sums = piece;
    }
    return CONVOY_OK;
}

static bool is_dense_layer(struct quantized a, struct quantized b) {
    return b.integers->data && b.integers->shape.rank == 2 && shape_count(&b.integers->shape) &&
           shape_count(&a.integers->shape) && (!b.zero_point || b.zero_point->data) &&
           (!a.zero_point || !a.zero_point->shape.rank);
}

static convoy_status add_transpose(struct graph *graph, struct node *node, int64_t order[3],
                                   struct shape shape, struct value **value) {
    TRY(convoy_add_reshape(graph, node, shape, value));
    return convoy_add_node(
        graph, node, NODE("Transpose", {*value}, .attributes = {INTS_ATTRIBUTE("perm", order, 3)}),
        value);
}

/* The rows are the pixels of a line, and the columns are its filters. */
static convoy_status add_sums_as_convolution(struct graph *graph, struct node *node,
                                             struct quantized a, struct quantized b,
                                             struct value **sums) {
    struct shape shape = a.integers->shape;
    const size_t depth = b.integers->shape.dims[0], columns = b.integers->shape.dims[1];
    const size_t rows = shape_count(&shape) / depth;
    shape.dims[shape.rank - 1] = columns;
    int64_t swap[] = {0, 2, 1};
    TRY(add_transpose(graph, node, swap, (struct shape){3, {1, rows, depth}}, &a.integers));
    TRY(add_transpose(graph, node, (int64_t[]){1, 0, 2}, (struct shape){3, {depth, columns, 1}},
                      &b.integers));
    if (b.zero_point && b.zero_point->shape.rank) {
        TRY(convoy_add_reshape(graph, node, (struct shape){1, {columns}}, &b.zero_point));
    }
    TRY(convoy_add_node(graph, node,
                        NODE("ConvInteger", {a.integers, b.integers, a.zero_point, b.zero_point}),
                        sums));
    TRY(add_transpose(graph, node, swap, (*sums)->shape, sums));
    return convoy_add_reshape(graph, node, shape, sums);
}

static convoy_status expand(struct graph *graph, struct node *node) {
    struct quantized a = {node->inputs[0], NULL, operand(node, 2)};
    struct quantized b = {node->inputs[1], NULL, operand(node, 3)};
    TRY(check_depth(&a.integers->shape, &b.integers->shape));
    TRY(read_zero_point(graph, node, a.integers, LEFT, &a.zero_point));
    TRY(read_zero_point(graph, node, b.integers, RIGHT, &b.zero_point));
    struct value *sums;
    TRY((is_dense_layer(a, b) ? add_sums_as_convolution : add_sums_in_floats)(graph, node, a, b,
                                                                              &sums));
    return convoy_replace_with_value(graph, node, sums);
}

/* A product with a vector lacks that vector's axis, so the other side's scales lose it too. */
static convoy_status read_scale(struct graph *graph, struct node *node, struct quantized *own,
                                enum side side, const struct value *other) {
    TRY(convoy_read_quantized(graph, node, own));
    TRY(align(graph, node, own->integers, side, "scale", &own->scale));
    struct shape shape = own->scale->shape;
    if (other->shape.rank == 1 && shape.rank > 1) {
        shape.dims[shape.rank - 2] *= shape.dims[shape.rank - 1];
        shape.rank--;
    }
    return convoy_add_reshape(graph, node, shape, &own->scale);
}

convoy_status convoy_add_integer_product(struct graph *graph, struct node *node, struct quantized a,
                                         struct quantized b, struct value **sums,
                                         struct value **scale) {
    TRY(read_scale(graph, node, &a, LEFT, b.integers));
    TRY(read_scale(graph, node, &b, RIGHT, a.integers));
    TRY(convoy_add_node(graph, node,
                        NODE("MatMulInteger", {a.integers, b.integers, a.zero_point, b.zero_point}),
                        sums));
    TRY(convoy_add_cast(graph, node, CONVOY_FLOAT32, sums));
    return convoy_add_node(graph, node, NODE("Mul", {a.scale, b.scale}), scale);
}

static convoy_status replace_with_product(struct graph *graph, struct node *node,
                                          struct quantized a, struct quantized b,
                                          struct value *bias) {
    struct value *result, *scale;
    TRY(convoy_add_integer_product(graph, node, a, b, &result, &scale));
    TRY(convoy_add_node(graph, node, NODE("Mul", {result, scale}), &result));
    return bias ? convoy_replace_node(graph, node, NODE("Add", {result, bias}))
                : convoy_replace_with_value(graph, node, result);
}

static convoy_status expand_to_float(struct graph *graph, struct node *node) {
    const struct quantized a = {node->inputs[0], node->inputs[2], operand(node, 4)};
    const struct quantized b = {node->inputs[1], node->inputs[3], operand(node, 5)};
    return replace_with_product(graph, node, a, b, operand(node, 6));
}

static convoy_status expand_dynamic(struct graph *graph, struct node *node) {
    struct quantized a;
    TRY(convoy_add_dynamic_quantize(graph, node, node->inputs[0], &a));
    const struct quantized b = {node->inputs[1], node->inputs[2], operand(node, 3)};
    return replace_with_product(graph, node, a, b, operand(node, 4));
}

#define PRODUCT(name, min_inputs, max_inputs, ...)                                                 \
    OP(name, convoy_infer_by_expanding, NULL, min_inputs, max_inputs, "",                          \
       .traits = READS_ANY_TYPE, __VA_ARGS__)

const struct op convoy_integer_matmul_ops[] = {
    PRODUCT("MatMulInteger", 2, 4, .expand = expand),
    PRODUCT("MatMulIntegerToFloat", 4, 7, .floats = OPERAND(6), .domains = MICROSOFT_DOMAIN,
            .expand = expand_to_float),
    PRODUCT("DynamicQuantizeMatMul", 3, 5, .floats = OPERAND(0) | OPERAND(4),
            .domains = MICROSOFT_DOMAIN, .expand = expand_dynamic),
    {0},
};
