/* Merges parallel branches into one convolution.
 *
 * RepVGG, MobileOne and FastViT train with blocks such as Conv3x3(x) + Conv1x1(x) + BatchNorm(x),
 * and are often exported that way. Such a sum is linear in x, so the largest filter can take in the
 * others. That node stays the same one, since other models may share its packed weights. For their
 * sake too, no decision here depends on the size of the image. */
#include "model/ops/window.h"
#include "model/passes/passes.h"
#include "model/passes/rewrite.h"

enum {
    MOST_PARTS = 48 /* MobileOne has six branches, each with a BatchNormalization */
};

/* A value within the sum. A part that is not a branch is made of later ones. */
struct part {
    struct value *value;
    const struct part *whole;  /* null for the sum itself */
    const struct node *scaled; /* the node that scales and shifts this into `whole`, or null */
    bool negated;
    bool is_branch;
    struct node *conv; /* of a branch; null if that is x itself */
    struct windows windows;
};

struct sum {
    struct part parts[MOST_PARTS];
    size_t count, channels;
    struct value *x;
    struct part *host; /* the branch with the largest filter */
};

static bool is_sum(const struct node *node) {
    return (is_op(node, "Add") || is_op(node, "Sub") || is_op(node, "Sum")) &&
           node->input_count == 2 && !node->inputs[0]->data && !node->inputs[1]->data;
}

/* The input that a node scales and shifts by lasting, finite constants for each channel, or null.
 */
static struct value *scaled_input(const struct node *node) {
    struct value *input =
        node->input_count > 1 ? node->inputs[node->inputs[0]->data != NULL] : NULL;
    if (!input || input->shape.rank < 2 || !convoy_is_affine(node, input, 1)) {
        return NULL;
    }
    bool fits = true;
    for (size_t i = 0; i < node->input_count; i++) {
        fits &= node->inputs[i] == input || !node->inputs[i]->varies;
    }
    for (size_t i = 0; fits && i < input->shape.dims[1]; i++) {
        const struct affine affine = convoy_affine_at(node, input, i);
        fits = isfinite(affine.scale) && isfinite(affine.shift);
    }
    return fits ? input : NULL;
}

static size_t taps_of(const struct part *branch) {
    return branch->windows.y.taps * branch->windows.x.taps;
}

static bool add_branch(struct sum *sum, struct part *part, struct node *conv) {
    const struct window centre = {.taps = 1, .stride = 1, .dilation = 1};
    struct value *x = conv ? conv->inputs[0] : part->value;
    part->is_branch = true;
    part->conv = conv;
    part->windows = (struct windows){.y = centre, .x = centre};
    if ((sum->x && sum->x != x) ||
        (conv && (!convoy_has_lasting_weights(conv) ||
                  convoy_read_windows(conv, conv->inputs[1], &part->windows) != CONVOY_OK ||
                  part->windows.auto_pad >= PAD_SAME_UPPER))) {
        return false;
    }
    sum->x = x;
    if (conv && (!sum->host || taps_of(part) > taps_of(sum->host))) {
        sum->host = part;
    }
    return true;
}

/* Takes a part apart, if nothing outside the sum reads it. */
static bool examine(struct sum *sum, struct part *part) {
    const struct shape *shape = &part->value->shape;
    struct node *node = !part->whole || only_reader(part->value) ? part->value->producer : NULL;
    if (shape->rank != sum->parts[0].value->shape.rank || shape->dims[1] != sum->channels ||
        sum->count + 2 > MOST_PARTS) {
        return false;
    }
    if (node && is_sum(node)) {
        sum->parts[sum->count++] = (struct part){.value = node->inputs[0], .whole = part};
        sum->parts[sum->count++] =
            (struct part){.value = node->inputs[1], .whole = part, .negated = is_op(node, "Sub")};
        return true;
    }
    struct value *input = node ? scaled_input(node) : NULL;
    if (input) {
        sum->parts[sum->count++] = (struct part){.value = input, .whole = part, .scaled = node};
        return true;
    }
    return add_branch(sum, part, node && is_op(node, "Conv") ? node : NULL);
}

/* The tap of `host` that lies over the first of `window` for every output, or SIZE_MAX. */
static size_t first_tap(const struct window *host, const struct window *window) {
    const size_t before = host->pad_before - window->pad_before;
    const bool fits =
        host->pad_before >= window->pad_before && host->pad_after >= window->pad_after &&
        host->stride == window->stride &&
        before + window_reach(window) + host->pad_after - window->pad_after == window_reach(host) &&
        before % host->dilation == 0 && (window->taps == 1 || window->dilation == host->dilation);
    return fits ? before / host->dilation : SIZE_MAX;
}

static size_t group_inputs(const struct node *conv) {
    return conv->inputs[1]->shape.dims[1];
}

static bool fits_host(const struct part *host, const struct part *branch) {
    return first_tap(&host->windows.y, &branch->windows.y) != SIZE_MAX &&
           first_tap(&host->windows.x, &branch->windows.x) != SIZE_MAX &&
           (!branch->conv || group_inputs(branch->conv) == group_inputs(host->conv));
}

static bool find_sum(struct value *value, struct sum *sum) {
    *sum = (struct sum){.parts = {{.value = value}}, .count = 1, .channels = value->shape.dims[1]};
    bool found = true;
    for (size_t i = 0; found && i < sum->count; i++) {
        found = examine(sum, &sum->parts[i]);
    }
    found = found && sum->host;
    size_t convs = 0;
    for (const struct part *part = sum->parts; found && part < sum->parts + sum->count; part++) {
        found = !part->is_branch || fits_host(sum->host, part);
        convs += part->conv != NULL;
    }
    /* All but the depthwise kernels add a plain shortcut for free. */
    return found && (sum->count > 3 || convs > 1 || group_inputs(sum->host->conv) == 1);
}

/* What a part is multiplied by on its way into the sum. */
static double factor_of(const struct part *part, size_t channel) {
    double factor = 1;
    for (; part; part = part->whole) {
        factor *= part->scaled ? convoy_affine_at(part->scaled, part->value, channel).scale : 1;
        factor *= part->negated ? -1 : 1;
    }
    return factor;
}

static double merged_bias(const struct sum *sum, size_t channel) {
    double bias = 0;
    for (const struct part *part = sum->parts; part < sum->parts + sum->count; part++) {
        const struct value *own = part->conv ? operand(part->conv, 2) : NULL;
        bias += own ? ((const float *)own->data)[channel] * factor_of(part, channel) : 0;
        if (part->scaled) {
            bias += convoy_affine_at(part->scaled, part->value, channel).shift *
                    factor_of(part->whole, channel);
        }
    }
    return bias;
}

/* Adds a branch to the filter of one output channel. */
static void add_filter(const struct part *host, const struct part *branch, size_t channel,
                       float *filter) {
    const struct windows *to = &host->windows, *from = &branch->windows;
    const size_t inputs = group_inputs(host->conv);
    const double factor = factor_of(branch, channel);
    filter += first_tap(&to->y, &from->y) * to->x.taps + first_tap(&to->x, &from->x);
    if (!branch->conv) {
        filter[channel % inputs * taps_of(host)] += (float)factor;
        return;
    }
    const float *weight =
        (const float *)branch->conv->inputs[1]->data + channel * inputs * taps_of(branch);
    for (size_t input = 0; input < inputs; input++, filter += taps_of(host)) {
        for (size_t y = 0; y < from->y.taps; y++) {
            for (size_t x = 0; x < from->x.taps; x++) {
                filter[y * to->x.taps + x] += (float)(factor * *weight++);
            }
        }
    }
}

/* Zeros, which are the same for every shape. Null if memory runs out. */
static struct value *new_constant(struct graph *graph, const char *name,
                                  const struct shape *shape) {
    const struct value constant = {
        .name = name,
        .known = true,
        .type = CONVOY_FLOAT32,
        .shape = *shape,
        .data = convoy_heap_allocate(&graph->heap, shape_count(shape), sizeof(float)),
        .home = HOME_OWN_BLOCK};
    return constant.data ? convoy_heap_copy(&graph->heap, &constant, sizeof constant) : NULL;
}

static convoy_status merge_weights(struct graph *graph, const struct sum *sum) {
    struct node *conv = sum->host->conv;
    struct value *merged = new_constant(graph, conv->inputs[1]->name, &conv->inputs[1]->shape);
    if (!merged) {
        return CONVOY_OUT_OF_MEMORY;
    }
    const size_t depth = dims_product(&merged->shape, 1, merged->shape.rank);
    for (const struct part *part = sum->parts; part < sum->parts + sum->count; part++) {
        struct value *weights = part->conv ? part->conv->inputs[1] : NULL;
        TRY(convoy_align_data(graph, weights));
        for (size_t channel = 0; part->is_branch && channel < sum->channels; channel++) {
            add_filter(sum->host, part, channel, (float *)merged->data + channel * depth);
        }
        if (weights && weights->readers == 1 && !weights->needed_later) {
            convoy_release_data(graph, weights);
        }
        conv->why_exact = weights && !conv->why_exact ? part->conv->why_exact : conv->why_exact;
    }
    convoy_set_input(conv, 1, merged);
    return CONVOY_OK;
}

/* The bias becomes an Add, which the convolution later absorbs, because it may lack the operand. */
static convoy_status merge(struct graph *graph, const struct sum *sum, struct node *last) {
    struct node *conv = sum->host->conv;
    const struct shape shape = {conv->outputs[0]->shape.rank - 1, {sum->channels, 1, 1}};
    struct value *bias = new_constant(graph, conv->name, &shape);
    if (!bias) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t channel = 0; channel < sum->channels; channel++) {
        ((float *)bias->data)[channel] = (float)merged_bias(sum, channel);
    }
    TRY(convoy_rewire_node(graph, conv, sum->x, conv->outputs[0]));
    TRY(is_already_packed(conv) ? CONVOY_OK : merge_weights(graph, sum));
    if (operand(conv, 2)) {
        convoy_set_input(conv, 2, NULL);
    }
    return convoy_replace_node(graph, last, NODE("Add", {conv->outputs[0], bias}));
}

/* From the last node back, so that a whole sum is found before any part of it. */
convoy_status convoy_merge_branches(struct graph *graph) {
    for (struct node *node = graph->last; node; node = node->previous) {
        struct value *result = node->outputs[0];
        struct sum sum;
        if (is_sum(node) && result->shape.rank > 2 && find_sum(result, &sum)) {
            TRY(merge(graph, &sum, node));
            node = result->producer;
        }
    }
    return CONVOY_OK;
}
