/* Einsum, rewritten as transposes, sums and matrix products, from left to right. */
#include "model/ops/op.h"
#include "model/passes/rewrite.h"

/* Each axis has a label. The first MAX_RANK are for the axes of "...", which broadcast from the
 * last one back. The letters follow in ASCII's order, as they do in an implicit result. */
enum {
    MOST_OPERANDS = 8,
    ALPHABET = 26,
    LABELS = MAX_RANK + 2 * ALPHABET
};

typedef uint64_t label_set;

#define LABEL(number) ((label_set)1 << (number))
#define ELLIPSIS_LABELS (LABEL(MAX_RANK) - 1)

/* A tensor, and the label of each of its axes. */
struct term {
    struct value *value;
    size_t rank;
    uint8_t labels[LABELS];
    label_set set;
};

struct einsum {
    struct graph *graph;
    struct node *node;
    struct term operands[MOST_OPERANDS], result;
    size_t sizes[LABELS];
};

static void append_label(struct term *term, size_t label) {
    term->labels[term->rank++] = (uint8_t)label;
    term->set |= LABEL(label);
}

/* Those of `source` that are in `set`, in their order there. */
static void append_labels(struct term *term, const struct term *source, label_set set) {
    for (size_t axis = 0; axis < source->rank; axis++) {
        if (set & LABEL(source->labels[axis])) {
            append_label(term, source->labels[axis]);
        }
    }
}

/* ---- Reading the equation ---- */

/* LABELS for any other character. */
static size_t label_of(char letter) {
    if (letter >= 'A' && letter <= 'Z') {
        return MAX_RANK + (size_t)(letter - 'A');
    }
    return letter >= 'a' && letter <= 'z' ? MAX_RANK + ALPHABET + (size_t)(letter - 'a') : LABELS;
}

static size_t count_letters(const char *text) {
    size_t count = 0;
    for (; *text && *text != ',' && *text != '-'; text++) {
        count += label_of(*text) < LABELS;
    }
    return count;
}

/* Stops at the first character that is no part of a term. "..." stands for `unnamed` axes. */
static convoy_status read_term(const char **at, size_t unnamed, struct term *term) {
    for (bool dotted = false;; ++*at) {
        const size_t label = label_of(**at);
        if (label < LABELS && term->set & LABEL(label)) {
            return FAIL(CONVOY_UNSUPPORTED, "a letter that repeats in one term is not supported");
        }
        if (label < LABELS) {
            append_label(term, label);
        } else if (!dotted && strncmp(*at, "...", 3) == 0) {
            for (size_t i = MAX_RANK - unnamed; i < MAX_RANK; i++) {
                append_label(term, i);
            }
            dotted = true;
            *at += 2;
        } else if (**at != ' ') {
            return CONVOY_OK;
        }
    }
}

static convoy_status misfit(const struct node *node) {
    return FAIL(CONVOY_INVALID, "its equation \"%s\" does not fit its inputs",
                convoy_text_attribute(node, "equation", ""));
}

/* An axis of size 1 broadcasts. */
static bool note_sizes(struct einsum *sum, const struct term *term) {
    bool fits = term->rank == term->value->shape.rank;
    for (size_t axis = 0; fits && axis < term->rank; axis++) {
        size_t *size = &sum->sizes[term->labels[axis]];
        const size_t own = term->value->shape.dims[axis];
        *size = *size == 1 ? own : *size;
        fits = own == 1 || own == *size;
    }
    return fits;
}

/* Without "->", the result has the axes of "..." and the letters that occur once. */
static convoy_status read_result(struct einsum *sum, const char *at, label_set seen,
                                 label_set repeated) {
    if (strncmp(at, "->", 2) == 0) {
        at += 2;
        TRY(read_term(&at, (size_t)__builtin_popcountll(seen & ELLIPSIS_LABELS), &sum->result));
    } else {
        for (size_t label = 0; label < LABELS; label++) {
            if (seen & (ELLIPSIS_LABELS | ~repeated) & LABEL(label)) {
                append_label(&sum->result, label);
            }
        }
    }
    return *at || sum->result.set & ~seen ? misfit(sum->node) : convoy_check_rank(sum->result.rank);
}

static convoy_status read_equation(struct graph *graph, struct node *node, struct einsum *sum) {
    *sum = (struct einsum){.graph = graph, .node = node};
    for (size_t label = 0; label < LABELS; label++) {
        sum->sizes[label] = 1;
    }
    const char *at = convoy_text_attribute(node, "equation", "");
    label_set seen = 0, repeated = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        struct term *term = &sum->operands[i];
        term->value = node->inputs[i];
        if (i > 0 && *at++ != ',') {
            return misfit(node);
        }
        const size_t rank = term->value->shape.rank;
        TRY(read_term(&at, rank - size_min(rank, count_letters(at)), term));
        TRY(note_sizes(sum, term) ? CONVOY_OK : misfit(node));
        repeated |= seen & term->set;
        seen |= term->set;
    }
    return read_result(sum, at, seen, repeated);
}

static struct shape shape_of(const struct einsum *sum, const struct term *term) {
    struct shape shape = {.rank = term->rank};
    for (size_t axis = 0; axis < term->rank; axis++) {
        shape.dims[axis] = sum->sizes[term->labels[axis]];
    }
    return shape;
}

static const char *refuses(const struct node *node) {
    return node->input_count > MOST_OPERANDS ? "more than 8 inputs are not supported" : NULL;
}

static convoy_status infer(struct graph *graph, struct node *node) {
    struct einsum sum;
    TRY(read_equation(graph, node, &sum));
    node->outputs[0]->shape = shape_of(&sum, &sum.result);
    return convoy_check_same_types(node);
}

/* ---- Rewriting. A step that would change nothing is left out, so that patterns can match. ---- */

/* Sums over the axes that are not `needed`, and drops those that broadcast. */
static convoy_status reduce(const struct einsum *sum, label_set needed, struct term *term) {
    struct term rest = {.value = term->value};
    int64_t axes[MAX_RANK];
    size_t count = 0;
    for (size_t axis = 0; axis < term->rank; axis++) {
        const size_t label = term->labels[axis], size = term->value->shape.dims[axis];
        if (needed & LABEL(label) && size == sum->sizes[label]) {
            append_label(&rest, label);
        } else if (size != 1) {
            axes[count++] = (int64_t)axis;
        }
    }
    *term = rest;
    if (count) {
        TRY(convoy_add_node(
            sum->graph, sum->node,
            NODE("ReduceSum", {term->value}, .attributes = {INTS_ATTRIBUTE("axes", axes, count)}),
            &term->value));
    }
    return convoy_add_reshape(sum->graph, sum->node, shape_of(sum, term), &term->value);
}

/* Gives `to` the value of `from`, which has the same labels in another order. */
static convoy_status transpose(const struct einsum *sum, const struct term *from, struct term *to) {
    int64_t perm[MAX_RANK];
    for (size_t axis = 0; axis < to->rank; axis++) {
        perm[axis] = (const uint8_t *)memchr(from->labels, to->labels[axis], LABELS) - from->labels;
    }
    to->value = from->value;
    if (memcmp(from->labels, to->labels, to->rank) == 0) {
        return CONVOY_OK;
    }
    return convoy_add_node(
        sum->graph, sum->node,
        NODE("Transpose", {from->value}, .attributes = {INTS_ATTRIBUTE("perm", perm, to->rank)}),
        &to->value);
}

/* Turns a term into a batch of matrices, whose rows and columns may each join several axes. */
static convoy_status as_matrices(const struct einsum *sum, const struct term *term,
                                 struct term batch, const struct term *rows,
                                 const struct term *columns, struct value **matrices) {
    TRY(convoy_check_rank(batch.rank + 2));
    struct shape shape = shape_of(sum, &batch);
    const struct shape row_axes = shape_of(sum, rows), column_axes = shape_of(sum, columns);
    shape.dims[shape.rank++] = shape_count(&row_axes);
    shape.dims[shape.rank++] = shape_count(&column_axes);
    append_labels(&batch, rows, rows->set);
    append_labels(&batch, columns, columns->set);
    TRY(transpose(sum, term, &batch));
    *matrices = batch.value;
    return convoy_add_reshape(sum->graph, sum->node, shape, matrices);
}

/* Replaces `left` with the product, summed over the labels that are not `needed` afterwards. */
static convoy_status multiply(const struct einsum *sum, label_set needed, struct term *left,
                              struct term right) {
    TRY(reduce(sum, needed | left->set, &right));
    TRY(reduce(sum, needed | right.set, left));
    struct term product = {0}, rows = {0}, depth = {0}, columns = {0};
    append_labels(&product, left, right.set & needed); /* so far, only its batch */
    append_labels(&rows, left, ~right.set);
    append_labels(&depth, left, right.set & ~needed);
    append_labels(&columns, &right, ~left->set);
    TRY(convoy_check_rank(product.rank + rows.rank + columns.rank));
    struct value *a, *b;
    TRY(as_matrices(sum, left, product, &rows, &depth, &a));
    TRY(as_matrices(sum, &right, product, &depth, &columns, &b));
    TRY(convoy_add_node(sum->graph, sum->node, NODE("MatMul", {a, b}), &product.value));
    append_labels(&product, &rows, rows.set);
    append_labels(&product, &columns, columns.set);
    *left = product;
    return convoy_add_reshape(sum->graph, sum->node, shape_of(sum, left), &left->value);
}

/* The labels of the result, and of the operands from `first` on. */
static label_set labels_from(const struct einsum *sum, size_t first) {
    label_set set = sum->result.set;
    for (size_t i = first; i < sum->node->input_count; i++) {
        set |= sum->operands[i].set;
    }
    return set;
}

static convoy_status expand(struct graph *graph, struct node *node) {
    struct einsum sum;
    TRY(read_equation(graph, node, &sum));
    struct term term = sum.operands[0];
    TRY(reduce(&sum, labels_from(&sum, 1), &term));
    for (size_t i = 1; i < node->input_count; i++) {
        TRY(multiply(&sum, labels_from(&sum, i + 1), &term, sum.operands[i]));
    }
    TRY(transpose(&sum, &term, &sum.result));
    /* An Identity after the product would hide an attention. Pruning removes the first copy. */
    const struct node *last = sum.result.value->producer;
    if (node->input_count > 1 && last->scheduled && is_op(last, "MatMul")) {
        return convoy_replace_node(graph, node, NODE("MatMul", {last->inputs[0], last->inputs[1]}));
    }
    return convoy_replace_node(graph, node, NODE("Identity", {sum.result.value}));
}

const struct op convoy_einsum_ops[] = {
    OP("Einsum", infer, NULL, 1, VARIADIC, "equation:s", .refuses = refuses, .expand = expand),
    {0},
};
