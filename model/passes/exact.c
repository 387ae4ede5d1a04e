/* Marks the convolutions that need an exact kernel.
 *
 * Winograd's kernels add rounding noise in proportion to the largest input nearby. A trained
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

/* Null, or what the node makes of that operand such that a tiny error can become a large one. */
static const char *hazard(const struct node *node, size_t index) {
    const struct value *x = node->inputs[index];
    float exponent;
    if (node->op->traits & JUMPS) {
        return "a rounding or comparison";
    }
    if (is_op(node, "Cast")) {
        return node->outputs[0]->type == CONVOY_FLOAT32 ? NULL : "a cast";
    }
    if (is_op(node, "Log")) {
        return has_relative_errors(x) ? NULL : "a logarithm";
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

static bool is_convolution(const struct node *node) {
    return is_op(node, "Conv") || is_op(node, "ConvTranspose");
}

static bool hides_noise(const struct node *node, bool hand_made) {
    return is_op(node, "BatchNormalization") ||
           ((is_convolution(node) || is_op(node, "Gemm")) && operand(node, 2) && !hand_made);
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
    const char *hand_made = is_convolution(node) && !is_already_packed(node)
                                ? convoy_why_hand_made(node->inputs[1])
                                : NULL;
    node->why_exact = hand_made;
    node->note = NULL;
    if (!path.end) {
        return CONVOY_OK;
    }
    node->why_exact = convoy_heap_print(&graph->heap, "its result reaches %s in node \"%s\" (%s)",
                                        path.hazard, path.end->name, path.end->op->name);
    path.hiding_layers += hides_noise(node, hand_made != NULL);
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
