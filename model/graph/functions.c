#include "model/graph/functions.h"

#include "core/error.h"
#include "core/size.h"
#include "model/bounds.h"
#include "model/read/wire.h"

#include <stdlib.h>

/* What some nodes come to, once every call is replaced by its function's body. */
struct extent {
    size_t nodes, called_bytes;
    size_t depth; /* of the subgraphs and calls below them */
};

struct function {
    const char *domain, *name, *overload;
    const ConvoyOnnx__Function *proto;
    struct extent extent;
    bool begun, measured;
};

static struct function identity(const char *domain, const char *name, const char *overload) {
    return (struct function){.domain = is_default_domain(domain) ? "" : domain,
                             .name = text_of(name),
                             .overload = text_of(overload)};
}

static int by_identity(const void *a, const void *b) {
    const struct function *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    order = order ? order : strcmp(first->domain, second->domain);
    return order ? order : strcmp(first->overload, second->overload);
}

static struct function *find(const struct functions *functions, const ConvoyOnnx__Node *node) {
    const struct function key = identity(node->domain, node->op_type, node->overload);
    return bsearch(&key, functions->sorted, functions->count, sizeof key, by_identity);
}

const ConvoyOnnx__Function *convoy_called_function(const struct functions *functions,
                                                   const ConvoyOnnx__Node *node) {
    const struct function *function = find(functions, node);
    return function ? function->proto : NULL;
}

static void add_nested(struct extent *outer, struct extent inner) {
    outer->nodes = size_add(outer->nodes, inner.nodes);
    outer->called_bytes = size_add(outer->called_bytes, inner.called_bytes);
    outer->depth = size_max(outer->depth, inner.depth + 1);
}

/* `depth` is bounded by MAX_NESTING. NOLINTBEGIN(misc-no-recursion) */
static convoy_status measure(const struct functions *functions, ConvoyOnnx__Node *const *nodes,
                             size_t count, size_t depth, struct extent *extent);

static convoy_status measure_function(const struct functions *functions, struct function *function,
                                      size_t depth) {
    if (function->measured) {
        return CONVOY_OK;
    }
    if (function->begun) {
        return FAIL(CONVOY_INVALID, "the function \"%s\" calls itself", function->name);
    }
    const ConvoyOnnx__Function *proto = function->proto;
    function->begun = true;
    function->extent.called_bytes = protobuf_c_message_get_packed_size(&proto->base);
    TRY(measure(functions, proto->node, proto->n_node, depth, &function->extent));
    function->measured = true;
    return CONVOY_OK;
}

static convoy_status measure(const struct functions *functions, ConvoyOnnx__Node *const *nodes,
                             size_t count, size_t depth, struct extent *extent) {
    TRY(convoy_check_nesting(depth));
    extent->nodes = count;
    for (size_t i = 0; i < count; i++) {
        struct function *called = find(functions, nodes[i]);
        if (called) {
            TRY(measure_function(functions, called, depth + 1));
            add_nested(extent, called->extent);
        }
        for (size_t k = 0; k < nodes[i]->n_attribute; k++) {
            const ConvoyOnnx__Graph *subgraph = nodes[i]->attribute[k]->g;
            if (subgraph) {
                struct extent inner = {0};
                TRY(measure(functions, subgraph->node, subgraph->n_node, depth + 1, &inner));
                add_nested(extent, inner);
            }
        }
    }
    return convoy_check_nesting(depth + extent->depth);
}
/* NOLINTEND(misc-no-recursion) */

convoy_status convoy_list_functions(struct heap *heap, const ConvoyOnnx__Model *model,
                                    struct functions *functions) {
    const size_t count = model->n_functions;
    struct function *sorted = convoy_heap_allocate(heap, count, sizeof *sorted);
    if (!sorted) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        const ConvoyOnnx__Function *proto = model->functions[i];
        sorted[i] = identity(proto->domain, proto->name, proto->overload);
        sorted[i].proto = proto;
    }
    qsort(sorted, count, sizeof *sorted, by_identity);
    for (size_t i = 1; i < count; i++) {
        if (by_identity(&sorted[i - 1], &sorted[i]) == 0) {
            return FAIL(CONVOY_INVALID, "the function \"%s\" is defined twice", sorted[i].name);
        }
    }
    *functions = (struct functions){sorted, count};
    struct extent whole = {0};
    TRY(measure(functions, model->graph->node, model->graph->n_node, 0, &whole));
    if (whole.nodes > MAX_NODES || whole.called_bytes > MAX_CALLED_BYTES) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "the calls of its functions expand to more than the limit of %zu nodes or %zu "
                    "bytes",
                    MAX_NODES, MAX_CALLED_BYTES);
    }
    return CONVOY_OK;
}

static const ConvoyOnnx__Attribute *named(ConvoyOnnx__Attribute *const *list, size_t count,
                                          const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text_of(list[i]->name), name) == 0) {
            return list[i];
        }
    }
    return NULL;
}

convoy_status convoy_bind_attributes(struct heap *heap, const ConvoyOnnx__Function *function,
                                     const ConvoyOnnx__Node *call, const ConvoyOnnx__Node **node) {
    const ConvoyOnnx__Node *original = *node;
    ConvoyOnnx__Node *copy = convoy_copy_without_attributes(heap, original);
    if (!copy) {
        return CONVOY_OUT_OF_MEMORY;
    }
    *node = copy;
    for (size_t i = 0; i < original->n_attribute; i++) {
        ConvoyOnnx__Attribute *attribute = original->attribute[i];
        const char *reference = text_of(attribute->ref_attr_name);
        if (*reference) {
            const ConvoyOnnx__Attribute *given =
                named(call->attribute, call->n_attribute, reference);
            given = given
                        ? given
                        : named(function->attribute_proto, function->n_attribute_proto, reference);
            if (!given) {
                continue;
            }
            if (given->g) {
                return FAIL(CONVOY_UNSUPPORTED, "a graph cannot be passed to the function \"%s\"",
                            text_of(function->name));
            }
            attribute = convoy_heap_copy(heap, given, sizeof *given);
            TRY(attribute ? CONVOY_OK : CONVOY_OUT_OF_MEMORY);
            attribute->name = original->attribute[i]->name;
        }
        copy->attribute[copy->n_attribute++] = attribute;
    }
    return CONVOY_OK;
}
