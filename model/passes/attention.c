/* Turns MatMul(Softmax(MatMul(q, k) + mask), v) into one Attention node, which also takes over any
 * constant factors of q, k and their product. */
#include "model/ops/op.h"
#include "model/passes/passes.h"
#include "model/passes/pattern.h"
#include "model/passes/rewrite.h"

/* The node that computes a value, if it is `op` and nothing else reads the value. */
static struct node *sole_source(const struct value *value, const char *op) {
    struct node *node = value->producer;
    return node && node->scheduled && only_reader(value) && is_op(node, op) ? node : NULL;
}

/* Returns the value before it was scaled by single constants, and multiplies `scale` by those. */
static struct value *unscaled(struct value *value, float *scale) {
    for (;;) {
        const struct node *node = sole_source(value, "Mul");
        node = node ? node : sole_source(value, "Div");
        const size_t varying = node && node->inputs[0]->data;
        if (!node || shape_count(&node->inputs[1 - varying]->shape) != 1 ||
            !convoy_is_affine(node, node->inputs[varying], 0)) {
            return value;
        }
        value = node->inputs[varying];
        *scale *= convoy_affine_at(node, value, 0).scale;
    }
}

struct attention {
    struct value *q, *k, *v, *mask;
    float scale;
};

/* Whether the scores are a product of two run-time values, whose heads pair off with those of v. */
static bool find_product(struct value *scores, struct attention *found) {
    found->scale = 1;
    const struct node *product = sole_source(unscaled(scores, &found->scale), "MatMul");
    if (!product) {
        return false;
    }
    found->q = unscaled(product->inputs[0], &found->scale);
    found->k = unscaled(product->inputs[1], &found->scale);
    const struct shape *q = &found->q->shape, *k = &found->k->shape, *v = &found->v->shape;
    const size_t batch_bytes = (v->rank - 2) * sizeof(size_t);
    return !found->k->data && isfinite(found->scale) && q->rank == v->rank && k->rank == v->rank &&
           memcmp(q->dims, v->dims, batch_bytes) == 0 && memcmp(k->dims, v->dims, batch_bytes) == 0;
}

static bool find_scores(struct value *scores, struct attention *found) {
    const struct node *sum = sole_source(scores, "Add");
    /* With three axes, Attention would take the mask's first for the heads. */
    for (size_t i = 0; sum && i < 2; i++) {
        found->mask = sum->inputs[1 - i];
        if (same_shape(&sum->inputs[i]->shape, &scores->shape) && found->mask->shape.rank != 0 &&
            (scores->shape.rank == 4 || found->mask->shape.rank < 3) &&
            dim_from_end(&found->mask->shape, 0) == dim_from_end(&scores->shape, 0) &&
            find_product(sum->inputs[i], found)) {
            return true;
        }
    }
    return !sum && find_product(scores, found);
}

convoy_status convoy_find_attention(struct graph *graph, struct node *node) {
    struct match match;
    if (!is_op(node, "MatMul") || !convoy_match(node, "MatMul(p=Softmax(s), v)", &match)) {
        return CONVOY_OK;
    }
    struct attention found = {.v = matched(&match, 'v')};
    const struct node *softmax = matched(&match, 'p')->producer;
    const int64_t rank = (int64_t)found.v->shape.rank;
    const int64_t axis = convoy_int_attribute(softmax, "axis", softmax->opset < 13 ? 1 : -1);
    if (rank < 3 || rank > 4 || (axis != -1 && axis != rank - 1) || found.v->data ||
        found.v == matched(&match, 'p') || !find_scores(matched(&match, 's'), &found)) {
        return CONVOY_OK;
    }
    int64_t turn[] = {0, 1, 2, 3};
    turn[rank - 2] = rank - 1;
    turn[rank - 1] = rank - 2;
    TRY(convoy_add_node(
        graph, node,
        NODE("Transpose", {found.k}, .attributes = {INTS_ATTRIBUTE("perm", turn, (size_t)rank)}),
        &found.k));
    /* The numbers of heads count only with three axes. */
    return convoy_replace_node(
        graph, node,
        NODE("Attention", {found.q, found.k, found.v, found.mask},
             .attributes = {FLOAT_ATTRIBUTE("scale", found.scale), INT_ATTRIBUTE("q_num_heads", 1),
                            INT_ATTRIBUTE("kv_num_heads", 1)}));
}
