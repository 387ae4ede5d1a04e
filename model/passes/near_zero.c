/* Follows the graph forwards to learn which values stay safely away from zero. That tells a
 * normalisation or a softmax, whose root or divisor is harmless, from the root of a blur. */
#include "model/ops/norm.h"
#include "model/passes/exact.h"

#define UNKNOWN ((struct near_zero){.least = -INFINITY, .power = 1})
#define ABOVE_NOISE 1e-3f
#define ABOVE_SQUARED_NOISE 1e-9f

enum {
    MANY_SQUARES = 16,     /* with a bias, a layer's channels are never all zero at once */
    LARGEST_SCANNED = 4096 /* elements; an epsilon or a scale has few */
};

struct near_zero convoy_near_zero(const struct value *value) {
    if (!value->data) {
        return value->note ? *(const struct near_zero *)value->note : UNKNOWN;
    }
    const size_t count = shape_count(&value->shape);
    float least = count <= LARGEST_SCANNED ? INFINITY : -INFINITY;
    for (size_t i = 0; i < count && least > -INFINITY; i++) {
        least = fminf(least, (float)convoy_element(onnx_type(value), value->data, i));
    }
    return (struct near_zero){.least = least, .power = INFINITY};
}

static bool is_one_of(const struct node *node, const char *const *names) {
    while (*names && !is_op(node, *names)) {
        names++;
    }
    return *names != NULL;
}

#define IS_ONE_OF(node, ...) is_one_of(node, (const char *const[]){__VA_ARGS__, NULL})

static bool is_nonzero_constant(const struct value *value) {
    const size_t count = value && value->data ? shape_count(&value->shape) : 0;
    size_t zeros = 0;
    while (zeros < count && convoy_element(onnx_type(value), value->data, zeros) == 0) {
        zeros++;
    }
    return zeros < count;
}

bool convoy_adds_bias(const struct node *node) {
    if (is_op(node, "BatchNormalization")) {
        return is_nonzero_constant(node->inputs[2]) || is_nonzero_constant(node->inputs[3]);
    }
    if (is_op(node, "MatMul")) { /* has no operand for it */
        const struct node *add = only_reader(node->outputs[0]);
        return node->inputs[1]->data && add && is_op(add, "Add") &&
               is_nonzero_constant(add->inputs[add->inputs[0] == node->outputs[0]]);
    }
    return IS_ONE_OF(node, "Conv", "ConvTranspose", "Gemm", "LayerNormalization",
                     "GroupNormalization", "InstanceNormalization") &&
           is_nonzero_constant(operand(node, 2));
}

bool convoy_fixed_exponent(const struct node *node, float *exponent) {
    if (!is_op(node, "Pow")) {
        *exponent = is_op(node, "Sqrt") ? 0.5f : -1;
        return is_op(node, "Sqrt") || is_op(node, "Reciprocal");
    }
    const struct value *given = node->inputs[1];
    const bool fixed = given->data && shape_count(&given->shape) == 1;
    *exponent = fixed ? (float)convoy_element(onnx_type(given), given->data, 0) : NAN;
    return fixed;
}

static struct near_zero raised(struct near_zero x, float exponent) {
    if (x.least < 0 && fmodf(exponent, 2) != 0) {
        return UNKNOWN;
    }
    return exponent > 0 ? (struct near_zero){.least = powf(fmaxf(x.least, 0), exponent),
                                             .power = x.power * exponent,
                                             .summed = x.summed}
                        : (struct near_zero){.least = 0, .power = INFINITY, .summed = x.summed};
}

static struct near_zero joined(struct near_zero a, struct near_zero b, float least) {
    return (struct near_zero){
        .least = least, .power = fminf(a.power, b.power), .summed = a.summed || b.summed};
}

static struct near_zero arithmetic(const struct node *node, struct near_zero a,
                                   struct near_zero b) {
    const bool positive = a.least >= 0 && b.least >= 0;
    if (is_op(node, "Add") || is_op(node, "Sum")) {
        const struct near_zero sum = joined(a, b, a.least + b.least);
        return positive ? sum
                        : (struct near_zero){.least = sum.least, .power = 1, .summed = sum.summed};
    }
    if (is_op(node, "Max")) {
        return joined(a, b, fmaxf(a.least, b.least));
    }
    if (is_op(node, "Mul") && node->inputs[0] == node->inputs[1]) {
        return raised(a, 2);
    }
    if (is_op(node, "Mul") && positive) {
        return joined(a, b, a.least * b.least);
    }
    if (is_op(node, "Div") && positive) {
        return joined(a, raised(b, -1), 0);
    }
    /* A variance: the mean of the squares, less the square of the mean. */
    if (is_op(node, "Sub") && positive && a.summed && b.summed && a.power >= 2 && b.power >= 2) {
        return (struct near_zero){.least = 0, .power = 2, .summed = true};
    }
    return is_op(node, "Min") || is_op(node, "Concat") ? joined(a, b, fminf(a.least, b.least))
                                                       : UNKNOWN;
}

static bool is_reduction(const struct node *node) {
    return IS_ONE_OF(node, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceSumSquare",
                     "GlobalAveragePool", "GlobalMaxPool");
}

/* A single constant that is added is an epsilon, not a bias. */
static bool is_filled(const struct node *node) {
    const struct shape *input = &node->inputs[0]->shape;
    const size_t planes = dims_product(input, 0, size_min(input->rank, 2));
    bool filled = convoy_adds_bias(node) ||
                  (is_reduction(node) && shape_count(&node->outputs[0]->shape) <= planes);
    for (size_t i = 0; !filled && i < node->input_count; i++) {
        const struct value *x = node->inputs[i];
        if (x && x->data) {
            filled = IS_ONE_OF(node, "Add", "Sub") && shape_count(&x->shape) > 1 &&
                     is_nonzero_constant(x);
        } else {
            filled = x && convoy_near_zero(x).filled;
        }
    }
    return filled;
}

static struct near_zero reduced(const struct node *node, struct near_zero x) {
    if (x.least < 0) {
        return (struct near_zero){.least = -INFINITY, .power = 1, .summed = true};
    }
    const bool many = is_filled(node) && shape_count(&node->inputs[0]->shape) >=
                                             MANY_SQUARES * shape_count(&node->outputs[0]->shape);
    return (struct near_zero){
        .least = x.least, .power = many && x.power >= 2 ? INFINITY : x.power, .summed = true};
}

static struct near_zero result_of(const struct node *node) {
    struct near_zero x = convoy_near_zero(node->inputs[0]);
    struct clamp clamp;
    float exponent;
    if (convoy_fixed_exponent(node, &exponent)) {
        return raised(x, exponent);
    }
    if (convoy_as_clamp(node, &clamp)) {
        return (struct near_zero){.least = fminf(fmaxf(x.least, clamp.min), clamp.max),
                                  .power = x.power,
                                  .summed = x.summed};
    }
    if (IS_ONE_OF(node, "Exp", "Sigmoid", "Softmax", "Softplus")) {
        return (struct near_zero){.least = 0, .power = INFINITY};
    }
    if (IS_ONE_OF(node, "Abs", "HardSigmoid")) {
        return (struct near_zero){.least = 0, .power = 1, .summed = x.summed};
    }
    if (IS_ONE_OF(node, "Tanh", "Erf")) {
        return (struct near_zero){.least = -1, .power = 1};
    }
    if (is_reduction(node)) {
        return reduced(node, is_op(node, "ReduceSumSquare") ? raised(x, 2) : x);
    }
    if (IS_ONE_OF(node, "Pad", "AveragePool")) {
        x.least = fminf(x.least, 0);
        return x;
    }
    if (IS_ONE_OF(node, "Add", "Sum", "Sub", "Mul", "Div", "Max", "Min", "Concat")) {
        for (size_t i = 1; i < node->input_count; i++) {
            x = arithmetic(node, x, convoy_near_zero(node->inputs[i]));
        }
        return x;
    }
    return node->op->traits & MOVES_ELEMENTS || IS_ONE_OF(node, "MaxPool", "Cast", "Dropout")
               ? x
               : UNKNOWN;
}

/* Any epsilon will do in a trained normalisation. But on a blank part of the picture, a layer
 * without a bias gives nothing but noise, and the epsilon must outweigh that. */
static bool stays_above_noise(struct near_zero x) {
    const bool outweighs_squares = x.power >= 2 && x.least >= ABOVE_SQUARED_NOISE;
    return x.least >= ABOVE_NOISE || (x.summed && x.least > 0 && (x.filled || outweighs_squares));
}

/* Judges the divisor as if the normalisation were spelled out. */
bool convoy_normalizes_noise(const struct node *node) {
    const bool by_rows = IS_ONE_OF(node, "LayerNormalization", "RMSNormalization");
    const bool filled = node->input_count && convoy_near_zero(node->inputs[0]).filled;
    if (is_op(node, "LpNormalization")) {
        return !filled || dim_from_end(&node->inputs[0]->shape, 0) < MANY_SQUARES;
    }
    if (is_op(node, "LRN")) {
        return convoy_float_attribute(node, "bias", 1) < ABOVE_NOISE;
    }
    return by_rows &&
           !stays_above_noise((struct near_zero){
               .least = norm_epsilon(node), .power = 2, .summed = true, .filled = filled});
}

convoy_status convoy_trace_near_zero(struct graph *graph) {
    for (const struct node *node = graph->first; node; node = node->next) {
        struct near_zero result = result_of(node);
        result.filled = is_filled(node);
        if (stays_above_noise(result)) {
            result.power = INFINITY;
        }
        void *note = convoy_heap_copy(&graph->heap, &result, sizeof result);
        if (!note) {
            return CONVOY_OUT_OF_MEMORY;
        }
        for (size_t i = 0; i < node->output_count; i++) {
            node->outputs[i]->note = note;
        }
    }
    return CONVOY_OK;
}
