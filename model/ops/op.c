/* Finding a node's operator, and reading its attributes. */
#include "model/ops/op.h"

/* Older models run where their nodes have the same form. */
enum {
    OLDEST_OPSET = 7
};

static const struct op *const families[] = {
    convoy_conv_ops,
    convoy_activation_ops,
    convoy_arithmetic_ops,
    convoy_pool_ops,
    convoy_dense_ops,
    convoy_reshape_ops,
    convoy_slice_ops,
    convoy_concat_ops,
    convoy_constant_ops,
    convoy_reduce_ops,
    convoy_pad_ops,
    convoy_resize_ops,
    convoy_conv_transpose_ops,
    convoy_range_ops,
    convoy_tile_ops,
    convoy_cast_ops,
    convoy_logic_ops,
    convoy_attention_ops,
    convoy_group_norm_ops,
    convoy_layer_norm_ops,
    convoy_gather_ops,
    convoy_scatter_ops,
    convoy_ranking_ops,
    convoy_running_sum_ops,
    convoy_grid_sample_ops,
    convoy_if_ops,
    convoy_einsum_ops,
    convoy_affine_grid_ops,
    convoy_quantize_ops,
    convoy_qlinear_ops,
    convoy_quantized_layer_ops,
    convoy_dynamic_quantize_ops,
    convoy_integer_matmul_ops,
    convoy_integer_conv_ops,
};

const struct op *convoy_op_at(size_t index) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct op *op = families[i]; op->name; op++) {
            if (index-- == 0) {
                return op;
            }
        }
    }
    return NULL;
}

static bool is_microsoft_domain(const char *domain) {
    return strcmp(text_of(domain), "com.microsoft") == 0;
}

static bool is_in_domain(const struct op *op, const char *domain) {
    return (op->domains != MICROSOFT_DOMAIN && is_default_domain(domain)) ||
           (op->domains != ONNX_DOMAIN && is_microsoft_domain(domain));
}

const struct op *convoy_op_of(const ConvoyOnnx__Node *proto) {
    const char *name = text_of(proto->op_type);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct op *op = families[i]; op->name; op++) {
            if (*op->name == *name && strcmp(op->name, name) == 0) {
                return is_in_domain(op, proto->domain) ? op : NULL;
            }
        }
    }
    return NULL;
}

/* The letter after "name:" in the operator's list, or 0. */
static char attribute_kind(const struct op *op, const char *name) {
    const size_t length = strlen(name);
    for (const char *item = op->attributes; *item; item += strspn(item, " ")) {
        if (strcspn(item, ":") == length && strncmp(item, name, length) == 0) {
            return item[length + 1];
        }
        item += strcspn(item, " ");
    }
    return 0;
}

static convoy_status check_attributes(const struct op *op, const ConvoyOnnx__Node *proto) {
    static const char kinds[] = "?fist?FI"; /* by ONNX's AttributeType */
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const ConvoyOnnx__Attribute *attribute = proto->attribute[i];
        const char *name = text_of(attribute->name);
        const char kind = attribute_kind(op, name);
        if (!kind) {
            return FAIL(CONVOY_UNSUPPORTED, "the attribute \"%s\" is not supported", name);
        }
        const size_t type = (size_t)attribute->type;
        if (type && (type >= strlen(kinds) || kinds[type] != kind)) {
            return FAIL(CONVOY_INVALID, "the attribute \"%s\" has the wrong type", name);
        }
    }
    return CONVOY_OK;
}

static convoy_status check_arity(const struct op *op, const struct node *node) {
    if (node->input_count > op->max_inputs) {
        return FAIL(CONVOY_INVALID, "it has %zu inputs, but takes at most %zu", node->input_count,
                    op->max_inputs);
    }
    const size_t required =
        op->max_inputs == VARIADIC ? size_max(node->input_count, 1) : op->min_inputs;
    for (size_t i = 0; i < required; i++) {
        if (!operand(node, i)) {
            return FAIL(CONVOY_INVALID, "its input %zu is missing", i);
        }
    }
    for (size_t i = 1; !(op->traits & MANY_OUTPUTS) && i < node->output_count; i++) {
        if (node->outputs[i]->readers) {
            return FAIL(CONVOY_UNSUPPORTED, "only its first output is supported, not \"%s\"",
                        node->outputs[i]->name);
        }
    }
    return node->output_count ? CONVOY_OK : FAIL(CONVOY_INVALID, "it has no output");
}

convoy_status convoy_find_op(struct node *node) {
    const char *domain = node->proto->domain;
    const bool has_opset = is_default_domain(domain); /* the other domain has one version */
    const struct op *op = convoy_op_of(node->proto);
    if (!op && !has_opset) {
        return FAIL(CONVOY_UNSUPPORTED, "operators of the domain \"%s\" are not supported%s",
                    domain, is_microsoft_domain(domain) ? ", except for its 8-bit layers" : "");
    }
    if (!op) {
        return FAIL(CONVOY_UNSUPPORTED, "unknown or unsupported operator");
    }
    if (has_opset && node->opset < 1) {
        return FAIL(CONVOY_INVALID, "the model imports no opset for it");
    }
    convoy_status status = check_attributes(op, node->proto);
    if (status == CONVOY_OK) {
        status = check_arity(op, node);
    }
    if (status == CONVOY_INVALID && has_opset && node->opset < OLDEST_OPSET) {
        return FAIL(CONVOY_UNSUPPORTED, "its form in opset %" PRId64 " is not supported: %s",
                    node->opset, convoy_last_error());
    }
    TRY(status);
    node->op = op;
    const char *reason = op->refuses ? op->refuses(node) : NULL;
    if (reason) {
        node->op = NULL;
        return FAIL(CONVOY_UNSUPPORTED, "%s", reason);
    }
    return CONVOY_OK;
}

convoy_status convoy_blame_node(const struct node *node, convoy_status status) {
    return FAIL(status, "node \"%s\" (%s): %s", node->name, text_of(node->proto->op_type),
                convoy_last_error());
}

const ConvoyOnnx__Attribute *convoy_attribute(const struct node *node, const char *name) {
    for (size_t i = 0; i < node->proto->n_attribute; i++) {
        const char *own = text_of(node->proto->attribute[i]->name);
        if (*own == *name && strcmp(own, name) == 0) {
            return node->proto->attribute[i];
        }
    }
    return NULL;
}

int64_t convoy_int_attribute(const struct node *node, const char *name, int64_t absent) {
    const ConvoyOnnx__Attribute *attribute = convoy_attribute(node, name);
    return attribute ? attribute->i : absent;
}

float convoy_float_attribute(const struct node *node, const char *name, float absent) {
    const ConvoyOnnx__Attribute *attribute = convoy_attribute(node, name);
    return attribute ? attribute->f : absent;
}

const char *convoy_text_attribute(const struct node *node, const char *name, const char *absent) {
    const ConvoyOnnx__Attribute *attribute = convoy_attribute(node, name);
    return attribute && *text_of(attribute->s) ? attribute->s : absent;
}

int convoy_choice_attribute(const struct node *node, const char *name, const char *const *choices) {
    const char *text = convoy_text_attribute(node, name, choices[0]);
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            return i;
        }
    }
    return -1;
}

struct ints convoy_ints_attribute(const struct node *node, const char *name) {
    const ConvoyOnnx__Attribute *attribute = convoy_attribute(node, name);
    return attribute
               ? (struct ints){.given = true, .count = attribute->n_ints, .data = attribute->ints}
               : (struct ints){0};
}

convoy_status convoy_read_ints(const struct node *node, const char *name, size_t index,
                               struct ints *ints) {
    *ints = convoy_ints_attribute(node, name);
    const struct value *value = operand(node, index);
    if (ints->given || !value) {
        return CONVOY_OK;
    }
    if (!is_index_type(value->type) || value->foreign_type) {
        return FAIL(CONVOY_INVALID, "its %s must be integers", name);
    }
    *ints = (struct ints){.given = true,
                          .narrow = value->type == CONVOY_INT32,
                          .count = shape_count(&value->shape),
                          .data = value->data};
    return CONVOY_OK;
}

convoy_status convoy_read_dims(const struct node *node, size_t index, struct shape *shape) {
    struct ints dims;
    TRY(convoy_read_ints(node, "dimensions", index, &dims));
    TRY(convoy_check_rank(dims.count));
    shape->rank = dims.count;
    for (size_t axis = 0; axis < dims.count; axis++) {
        if (int_at(dims, axis) < 0) {
            return FAIL(CONVOY_INVALID, "a dimension is negative: %" PRId64, int_at(dims, axis));
        }
        shape->dims[axis] = (size_t)int_at(dims, axis);
    }
    return CONVOY_OK;
}

convoy_status convoy_resolve_axis(int64_t axis, size_t rank, size_t *resolved) {
    *resolved = (size_t)axis + (axis < 0 ? rank : 0);
    if (*resolved >= rank) {
        return FAIL(CONVOY_INVALID, "axis %" PRId64 " is out of range for rank %zu", axis, rank);
    }
    return CONVOY_OK;
}

convoy_status convoy_resolve_axes(struct ints ints, size_t rank, struct axes *axes) {
    *axes = (struct axes){0};
    for (size_t i = 0; i < (ints.given ? ints.count : rank); i++) {
        size_t axis;
        TRY(convoy_resolve_axis(ints.given ? int_at(ints, i) : (int64_t)i, rank, &axis));
        if (axes->has[axis]) {
            return FAIL(CONVOY_INVALID, "axis %zu is named twice", axis);
        }
        axes->has[axis] = true;
        axes->at[axes->count++] = axis;
    }
    return CONVOY_OK;
}

convoy_status convoy_check_same_types(const struct node *node) {
    const int type = onnx_type(node->inputs[0]);
    for (size_t i = 1; i < node->input_count; i++) {
        if (node->inputs[i] && onnx_type(node->inputs[i]) != type) {
            return FAIL(CONVOY_INVALID, "it mixes %s with %s", convoy_type_name(type),
                        convoy_type_name(onnx_type(node->inputs[i])));
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_infer_broadcast(struct node *node) {
    struct shape *shape = &node->outputs[0]->shape;
    for (size_t i = 0; i < node->input_count; i++) {
        TRY(convoy_broadcast(shape, &node->inputs[i]->shape, shape));
    }
    return CONVOY_OK;
}

convoy_status convoy_infer_same(struct graph *graph, struct node *node) {
    (void)graph;
    node->outputs[0]->shape = node->inputs[0]->shape;
    return CONVOY_OK;
}
