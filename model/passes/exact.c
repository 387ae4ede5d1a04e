/* Marks the convolutions that need an exact kernel.
 *
 * Winograd and FFT kernels add rounding noise in proportion to the largest input nearby. A trained
 * network does not notice. But the root of what should be 0 may be NaN, and the floor of what
 * should be 59 may be 58; and whoever designs a filter by hand expects its exact result. */
#include "model/passes/exact.h"

#include "model/ops/op.h"
#include "model/passes/passes.h"

/* A trained layer with a bias turns exact zeros and whole numbers into arbitrary ones. Behind this
 * many of them, a convolution's noise no longer decides the result. */
enum {
    HIDING_LAYERS = 3
};

enum {
    STEEP = 1000,  /* a slope that makes a step of a ramp or a sigmoid */
    GAIN_NODES = 4 /* how far before the ramp its slope is looked for */
};

static bool has_relative_errors(const struct value *value) {
    const struct near_zero x = convoy_near_zero(value);
    return x.least >= 0 && x.power == INFINITY;
}

static const char *power_hazard(const struct value *base, float exponent) {
    if (has_relative_errors(base)) {
        return NULL;
    }
    if (exponent < 0) {
        return "a divisor";
    }
    /* The root of a sum of squares is a length, which is no noisier than its parts. */
    const struct near_zero x = convoy_near_zero(base);
    const bool smooth =
        exponent == truncf(exponent) || (x.least >= 0 && x.power * exponent > 0.99f);
    return smooth ? NULL : "a root";
}

/* The factor by which the few nodes before it multiply a value, through single constants. */
static double gain_of(const struct value *value) {
    double gain = 1;
    for (size_t i = 0; i < GAIN_NODES && !value->data && value->producer; i++) {
        const struct node *node = value->producer;
        const bool scales = is_op(node, "Mul") || is_op(node, "Div");
        if (!scales && !is_op(node, "Add") && !is_op(node, "Sub") && !is_op(node, "Relu") &&
            !is_op(node, "Abs")) {
            break;
        }
        const size_t varying = node->inputs[0]->data && node->input_count > 1;
        const struct value *other = operand(node, 1 - varying);
        if (scales && other->data && shape_count(&other->shape) == 1) {
            const double factor = fabs((double)convoy_element(onnx_type(other), other->data, 0));
            gain *= is_op(node, "Div") && varying == 0 ? 1 / factor : factor;
        }
        value = node->inputs[varying];
    }
    return gain;
}

/* A threshold written without a comparison, such as Clip(1e6 x, 0, 1). */
static bool is_steep_step(const struct node *node, const struct value *x) {
    struct clamp clamp = {0, 1};
    const bool saturates = is_op(node, "Sigmoid") || is_op(node, "HardSigmoid") ||
                           is_op(node, "Tanh") || is_op(node, "Erf") || is_op(node, "Softmax") ||
                           (is_op(node, "Clip") && convoy_as_clamp(node, &clamp));
    return saturates && gain_of(x) >= STEEP * ((double)clamp.max - clamp.min);
}

static bool picks_nearest_pixels(const struct node *node, size_t index) {
    return index == 1 && is_op(node, "GridSample") &&
           strcmp(convoy_text_attribute(node, "mode", ""), "nearest") == 0;
}

/* Null, or what the node makes of that operand such that a tiny error can become a large one. */
static const char *hazard(const struct node *node, size_t index) {
    const struct value *x = node->inputs[index];
    float exponent;
    if (node->op->traits & JUMPS || is_steep_step(node, x) || picks_nearest_pixels(node, index)) {
        return "a rounding or comparison";
    }
    if (index == 0 && convoy_normalizes_noise(node)) {
        return "a divisor";
    }
    if (is_op(node, "Pow") && index == 1) {
        return convoy_near_zero(node->inputs[0]).least > 0
                   ? NULL
                   : "the exponent of a base that may be zero or negative";
    }
    if (is_op(node, "Cast")) {
        return node->outputs[0]->type == CONVOY_FLOAT32 ? NULL : "a cast";
    }
    if (is_op(node, "Log")) {
        return has_relative_errors(x) ? NULL : "a logarithm";
    }
    if (is_op(node, "Log1p") || is_op(node, "Atanh") || is_op(node, "Tan")) {
        return is_op(node, "Log1p") && convoy_near_zero(x).least >= 0 ? NULL : "a pole";
    }
    if (is_op(node, "Asin") || is_op(node, "Acos") || is_op(node, "Acosh")) {
        return "a root"; /* as each is where its domain ends */
    }
    if (is_op(node, "Div")) {
        return index == 1 ? power_hazard(x, -1) : NULL;
    }
    return index == 0 && (convoy_fixed_exponent(node, &exponent) || is_op(node, "Pow"))
               ? power_hazard(x, exponent)
               : NULL;
}

/* A hazard that a value leads to. */
struct path {
    const struct node *end;
    const char *hazard;
    size_t hiding_layers;
};

/* A product with a constant matrix may run as a 1x1 convolution, so it counts too. */
static bool has_filter(const struct node *node) {
    return node->op->traits & PACKS_WEIGHTS && !node->int8 && !is_already_packed(node) &&
           node->inputs[1]->data && node->inputs[1]->type == CONVOY_FLOAT32 &&
           node->inputs[1]->shape.rank >= 2;
}

/* The least hidden path from the node's results. Each later node's note is its own path. */
static struct path path_from(const struct node *node) {
    struct path best = {.hiding_layers = HIDING_LAYERS};
    for (size_t i = 0; i < node->output_count; i++) {
        const struct value *result = node->outputs[i];
        for (const struct use *use = result->uses; use; use = use->next) {
            if (!use->node || result->type != CONVOY_FLOAT32) {
                continue;
            }
            const char *found = hazard(use->node, (size_t)(use - use->node->uses));
            const struct path *onward = use->node->note;
            if (found) {
                return (struct path){use->node, found, 0};
            }
            best = onward && onward->hiding_layers < best.hiding_layers ? *onward : best;
        }
    }
    return best;
}

static convoy_status mark(struct graph *graph, struct node *node) {
    struct path path = path_from(node);
    const char *hand_made = has_filter(node) ? convoy_why_hand_made(node->inputs[1]) : NULL;
    node->why_exact = hand_made;
    node->note = NULL;
    if (!path.end) {
        return CONVOY_OK;
    }
    node->why_exact = convoy_heap_print(&graph->heap, "its result reaches %s in node \"%s\" (%s)",
                                        path.hazard, path.end->name, path.end->op->name);
    path.hiding_layers += !hand_made && convoy_adds_bias(node);
    node->note = convoy_heap_copy(&graph->heap, &path, sizeof path);
    return node->why_exact && node->note ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

/* Without notes, every value is taken to come near zero. */
static bool may_have_hazards(const struct graph *graph) {
    for (const struct node *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] && !node->inputs[i]->data && hazard(node, i)) {
                return true;
            }
        }
    }
    return false;
}

convoy_status convoy_require_exact(struct graph *graph) {
    if (may_have_hazards(graph)) {
        TRY(convoy_trace_near_zero(graph));
    }
    for (struct node *node = graph->last; node; node = node->previous) {
        TRY(mark(graph, node));
    }
    return CONVOY_OK;
}
