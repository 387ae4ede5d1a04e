#include "model/refusals.h"

#include "model/ops/op.h"

/* Kinds of model that convoy does not run, and the operators that give them away, in any domain.
 * Each operator is known by how its name starts. */
static const struct {
    const char *reason;
    const char *operators[12];
} families[] = {
    {"layers with 4-bit or block-wise weights are not supported; quantise the model to 8 bits",
     {"MatMulNBits", "MatMulBnb4", "MatMulFpQ4", "MatMulBlockQuantized", "GatherBlockQuantized",
      "DequantizePacked"}},
    {"loops are not supported", {"Loop", "Scan"}},
    {"recurrent layers are not supported", {"LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"}},
    {"sequences are not supported", {"Sequence", "SplitToSequence", "ConcatFromSequence"}},
    {"data-dependent shapes are not supported: the size of the result depends on the values",
     {"NonZero", "NonMaxSuppression", "Compress", "Unique"}},
};

/* Null for any other operator. */
static const char *family_reason(const char *type) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const char *const *start = families[i].operators; *start; start++) {
            if (strncmp(type, *start, strlen(*start)) == 0) {
                return families[i].reason;
            }
        }
    }
    return NULL;
}

static void erase_quoted(char *text, const char *name) {
    const size_t length = strlen(name);
    for (char *quote = strchr(text, '"'); quote; quote = strchr(quote + 1, '"')) {
        if (strncmp(quote + 1, name, length) == 0 && quote[length + 1] == '"') {
            memmove(quote + 1, quote + 1 + length, strlen(quote + 1 + length) + 1);
        }
    }
}

/* Nodes of one operator share a cause if their reasons differ only in the values that they name. */
static char *node_key(struct heap *heap, const struct node *node) {
    char *key =
        convoy_heap_print(heap, "%s: %s", text_of(node->proto->op_type), convoy_last_error());
    for (size_t i = 0; key && i < node->input_count + node->output_count; i++) {
        const struct value *value =
            i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count];
        erase_quoted(key, value ? value->name : "");
    }
    return key;
}

static convoy_status add_operator(struct heap *heap, struct cause *cause, const char *type) {
    for (size_t i = 0; i < cause->operator_count; i++) {
        if (strcmp(cause->operators[i], type) == 0) {
            return CONVOY_OK;
        }
    }
    if (cause->operator_count < MAX_CAUSE_OPERATORS) {
        cause->operators[cause->operator_count] = convoy_heap_copy_text(heap, type);
        TRY(cause->operators[cause->operator_count++] ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
    }
    return CONVOY_OK;
}

static struct cause *find_cause(const struct refusals *refusals, const struct cause *like) {
    for (size_t i = 0; i < refusals->cause_count; i++) {
        struct cause *cause = refusals->causes[i];
        if (strcmp(cause->part, like->part) == 0 && strcmp(cause->key, like->key) == 0) {
            return cause;
        }
    }
    return NULL;
}

/* `type` is a node's operator, or null. */
static convoy_status add_part(struct refusals *refusals, struct cause part, const char *type) {
    struct heap *heap = &refusals->heap;
    refusals->part_count++;
    struct cause *cause = find_cause(refusals, &part);
    if (!cause && refusals->cause_count == MAX_CAUSES) {
        return CONVOY_OK;
    }
    if (!cause) {
        part.reason = convoy_heap_copy_text(heap, part.reason);
        part.key = convoy_heap_copy_text(heap, part.key);
        part.example = convoy_heap_copy_text(heap, part.example);
        cause = convoy_heap_copy(heap, &part, sizeof part);
        if (!cause || !part.reason || !part.key || !part.example) {
            return CONVOY_OUT_OF_MEMORY;
        }
        refusals->causes[refusals->cause_count++] = cause;
    }
    cause->count++;
    return type ? add_operator(heap, cause, type) : CONVOY_OK;
}

convoy_status convoy_collect_value(struct refusals *refusals, const char *part, const char *name,
                                   convoy_status status) {
    const char *reason = convoy_last_error();
    if (status != CONVOY_UNSUPPORTED) {
        return status == CONVOY_OK ? status : FAIL(status, "%s \"%s\": %s", part, name, reason);
    }
    return add_part(refusals,
                    (struct cause){.part = part, .example = name, .reason = reason, .key = reason},
                    NULL);
}

convoy_status convoy_collect_node(struct refusals *refusals, const struct node *node,
                                  convoy_status status) {
    if (status != CONVOY_UNSUPPORTED) {
        return status == CONVOY_OK ? status : convoy_blame_node(node, status);
    }
    const char *type = text_of(node->proto->op_type);
    const char *family = convoy_op_of(node->proto) ? NULL : family_reason(type);
    struct heap temporary = {0};
    const struct cause part = {.part = "node",
                               .example = node->name,
                               .reason = family ? family : convoy_last_error(),
                               .key = family ? family : node_key(&temporary, node)};
    status = part.key ? add_part(refusals, part, type) : CONVOY_OUT_OF_MEMORY;
    convoy_heap_release(&temporary);
    return status;
}

#define APPEND_TO_ERROR(format, ...) convoy_set_error("%s" format, convoy_last_error(), __VA_ARGS__)

static void append_cause(const struct cause *cause) {
    if (cause->count == 1) {
        APPEND_TO_ERROR("\n  %s \"%s\"", cause->part, cause->example);
    } else {
        APPEND_TO_ERROR("\n  %zu %ss, such as \"%s\"", cause->count, cause->part, cause->example);
    }
    for (size_t i = 0; i < cause->operator_count; i++) {
        const char *before = i == 1 ? "; also " : ", ";
        APPEND_TO_ERROR("%s%s%s", i == 0 ? " (" : before, cause->operators[i],
                        i + 1 == cause->operator_count ? ")" : "");
    }
    APPEND_TO_ERROR(": %s", cause->reason);
}

convoy_status convoy_report_refusals(const struct refusals *refusals) {
    size_t unlisted = refusals->part_count;
    convoy_set_error("the model has %zu unsupported part%s:", unlisted, unlisted == 1 ? "" : "s");
    for (size_t i = 0; i < refusals->cause_count; i++) {
        append_cause(refusals->causes[i]);
        unlisted -= refusals->causes[i]->count;
    }
    if (unlisted) {
        APPEND_TO_ERROR("\n  and %zu more, with other causes", unlisted);
    }
    return CONVOY_UNSUPPORTED;
}
