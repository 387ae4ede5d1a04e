/* Comparisons, logic on bools and on the bits of integers, and Where. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

enum {
    SWAPPED = 1 << 8 /* in a variant, beside its binary_op: the operands change places */
};

static convoy_status require(const struct value *value, bool fits, const char *wanted) {
    return fits ? CONVOY_OK
                : FAIL(CONVOY_INVALID, "its input \"%s\" is %s, not %s", value->name,
                       convoy_type_name(outside_type(value)), wanted);
}

static convoy_status require_bool(const struct value *value) {
    return require(value, value->type == CONVOY_BOOL, "bool");
}

static convoy_status infer_comparison(struct graph *graph, struct node *node) {
    (void)graph;
    TRY(convoy_check_same_types(node));
    node->outputs[0]->type = CONVOY_BOOL;
    return convoy_infer_broadcast(node);
}

static convoy_status infer_logic(struct graph *graph, struct node *node) {
    TRY(require_bool(node->inputs[0]));
    return infer_comparison(graph, node);
}

static convoy_status infer_bitwise(struct graph *graph, struct node *node) {
    (void)graph;
    const struct value *x = node->inputs[0];
    TRY(require(x, x->type != CONVOY_FLOAT32 && x->type != CONVOY_BOOL, "an integer"));
    TRY(convoy_check_same_types(node));
    return convoy_infer_broadcast(node);
}

static convoy_status lower_as(struct planner *planner, struct node *node, int variant) {
    const bool swapped = variant & SWAPPED;
    node->outputs[0]->exclusive = true;
    return convoy_plan_binary(planner, (enum binary_op)(variant & ~SWAPPED), node->inputs[swapped],
                              node->inputs[!swapped], NO_CLAMP, &node->outputs[0]->view);
}

static convoy_status lower(struct planner *planner, struct node *node) {
    return lower_as(planner, node, node->op->variant);
}

static int direction_of(const struct node *node) {
    static const char *const directions[] = {"", "LEFT", "RIGHT", NULL};
    return convoy_choice_attribute(node, "direction", directions);
}

static const char *refuses_shift(const struct node *node) {
    return direction_of(node) > 0 ? NULL : "its direction is neither LEFT nor RIGHT";
}

static convoy_status lower_shift(struct planner *planner, struct node *node) {
    return lower_as(planner, node,
                    direction_of(node) == 1 ? BINARY_SHIFT_LEFT : BINARY_SHIFT_RIGHT);
}

/* Replaces the node with op(x, number). */
static convoy_status against(struct graph *graph, struct node *node, const char *op,
                             struct value *x, double number) {
    struct value *constant;
    TRY(convoy_add_scalar(graph, x->type, number, &constant));
    return convoy_replace_node(graph, node, NODE(op, {x, constant}));
}

static convoy_status expand_not(struct graph *graph, struct node *node) {
    return against(graph, node, is_op(node, "Not") ? "Xor" : "BitwiseXor", node->inputs[0], -1);
}

static convoy_status expand_is_nan(struct graph *graph, struct node *node) {
    struct value *x = node->inputs[0], *is_number;
    TRY(convoy_add_node(graph, node, NODE("Equal", {x, x}), &is_number));
    return convoy_replace_node(graph, node, NODE("Not", {is_number}));
}

static convoy_status expand_is_inf(struct graph *graph, struct node *node) {
    const bool negative = convoy_int_attribute(node, "detect_negative", 1);
    const bool positive = convoy_int_attribute(node, "detect_positive", 1);
    struct value *x = node->inputs[0];
    if (negative && positive) {
        TRY(convoy_add_node(graph, node, NODE("Abs", {x}), &x));
    }
    const double otherwise = negative ? -INFINITY : NAN; /* nothing equals NaN */
    return against(graph, node, "Equal", x, positive ? INFINITY : otherwise);
}

static convoy_status infer_where(struct graph *graph, struct node *node) {
    (void)graph;
    const struct value *x = node->inputs[1], *y = node->inputs[2];
    TRY(require_bool(node->inputs[0]));
    TRY(require(y, y->type == x->type, convoy_type_name(outside_type(x))));
    node->outputs[0]->type = x->type;
    return convoy_infer_broadcast(node);
}

/* That of the first operand which has the result's shape and is not a constant. */
static struct order where_order(const struct node *node) {
    for (size_t i = 1; i <= node->input_count; i++) {
        const struct value *value = node->inputs[i % node->input_count];
        if (!value->data && same_shape(&value->shape, &node->outputs[0]->shape)) {
            return convoy_natural_order(value);
        }
    }
    return convoy_row_major();
}

static convoy_status lower_where(struct planner *planner, struct node *node) {
    struct value *output = node->outputs[0];
    const struct order order = where_order(node);
    struct view x, y, mask, *out = &output->view;
    TRY(convoy_new_view(planner, output->type, &output->shape, order, out));
    output->exclusive = true;
    TRY(convoy_operand_view(planner, node->inputs[1], out, &x));
    TRY(convoy_operand_view(planner, node->inputs[2], out, &y));
    TRY(convoy_operand_view(planner, node->inputs[0], out, &mask));
    struct value condition = temporary(&mask);
    TRY(convoy_ordered_view(planner, &condition, order, &mask));
    const struct copy_params params = {convoy_walk(out, &x, &y), type_bytes(output->type)};
    return convoy_emit(planner, (struct call){.kernel = KERNEL(where),
                                              PARAMS(params),
                                              .a = &x,
                                              .b = &y,
                                              .c = &mask,
                                              .out = out,
                                              .operations = shape_count(&output->shape)});
}

#define BINARY(name, infer, op, traits_)                                                           \
    OP(name, infer, lower, 2, 2, "", .variant = (op), .traits = TAKES_BYTES | (traits_))

const struct op convoy_logic_ops[] = {
    BINARY("Equal", infer_comparison, BINARY_EQUAL, JUMPS | COMMUTES),
    BINARY("Less", infer_comparison, BINARY_LESS, JUMPS),
    BINARY("LessOrEqual", infer_comparison, BINARY_LESS_OR_EQUAL, JUMPS),
    BINARY("Greater", infer_comparison, BINARY_LESS | SWAPPED, JUMPS),
    BINARY("GreaterOrEqual", infer_comparison, BINARY_LESS_OR_EQUAL | SWAPPED, JUMPS),
    OP("IsNaN", infer_comparison, NULL, 1, 1, "", .floats = ALL_OPERANDS, .expand = expand_is_nan),
    OP("IsInf", infer_comparison, NULL, 1, 1, "detect_negative:i detect_positive:i",
       .floats = ALL_OPERANDS, .expand = expand_is_inf),
    BINARY("And", infer_logic, BINARY_AND, COMMUTES),
    BINARY("Or", infer_logic, BINARY_OR, COMMUTES),
    BINARY("Xor", infer_logic, BINARY_XOR, COMMUTES),
    OP("Not", infer_logic, NULL, 1, 1, "", .traits = TAKES_BYTES, .expand = expand_not),
    BINARY("BitwiseAnd", infer_bitwise, BINARY_AND, COMMUTES),
    BINARY("BitwiseOr", infer_bitwise, BINARY_OR, COMMUTES),
    BINARY("BitwiseXor", infer_bitwise, BINARY_XOR, COMMUTES),
    OP("BitwiseNot", infer_bitwise, NULL, 1, 1, "", .traits = TAKES_BYTES, .expand = expand_not),
    OP("BitShift", infer_bitwise, lower_shift, 2, 2, "direction:s", .traits = TAKES_BYTES,
       .refuses = refuses_shift),
    OP("Where", infer_where, lower_where, 3, 3, "", .traits = TAKES_BYTES),
    {0},
};
