#include "dispatch/choice/forcing.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "core/text.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"

#include <string.h>

enum {
    MOST_NODES_LISTED = 200
};

bool convoy_selects(struct selection selection, const struct conv_kernel *kernel) {
    if (selection.kernel) {
        return kernel == selection.kernel;
    }
    return !selection.family || selection.family == convoy_family_name(kernel);
}

const char *convoy_selection_name(struct selection selection) {
    if (selection.kernel) {
        return selection.kernel->name;
    }
    return selection.family ? selection.family : "any";
}

static void list_valid_names(const convoy_dispatcher *dispatcher) {
    convoy_set_error("%s; valid names:", convoy_last_error());
    size_t listed = 0;
    bool family_listed[FAMILY_PLUGIN + 1] = {false};
    for (size_t i = 0; i < convoy_known_kernel_count(dispatcher); i++) {
        const struct conv_kernel *kernel = convoy_known_kernel_at(dispatcher, i);
        if (convoy_dispatcher_allows(dispatcher, kernel) && !family_listed[kernel->family]) {
            family_listed[kernel->family] = true;
            convoy_list_in_error(listed++, convoy_family_name(kernel));
        }
    }
    for (size_t i = 0; i < convoy_known_kernel_count(dispatcher); i++) {
        if (convoy_dispatcher_allows(dispatcher, convoy_known_kernel_at(dispatcher, i))) {
            convoy_list_in_error(listed++, convoy_known_kernel_at(dispatcher, i)->name);
        }
    }
}

static const struct conv_kernel *known_kernel_named(const convoy_dispatcher *dispatcher,
                                                    const char *name) {
    for (size_t i = 0; i < convoy_known_kernel_count(dispatcher); i++) {
        if (convoy_is_word(name, convoy_known_kernel_at(dispatcher, i)->name)) {
            return convoy_known_kernel_at(dispatcher, i);
        }
    }
    return NULL;
}

static const char *why_unavailable(const convoy_dispatcher *dispatcher,
                                   const struct conv_kernel *kernel) {
    if (dispatcher->has_target) {
        return "the target lacks";
    }
    return can_run(convoy_cpu_isas(), kernel) ? "is above the CONVOY_ISA ceiling"
                                              : "this CPU lacks";
}

convoy_status convoy_read_selection(const char *name, const convoy_dispatcher *dispatcher,
                                    struct selection *selection) {
    const struct conv_kernel *unavailable = NULL, *named = known_kernel_named(dispatcher, name);
    for (size_t i = 0; i < convoy_known_kernel_count(dispatcher); i++) {
        const struct conv_kernel *kernel = convoy_known_kernel_at(dispatcher, i);
        if (named ? kernel != named : !convoy_is_word(name, convoy_family_name(kernel))) {
            continue;
        }
        if (convoy_dispatcher_allows(dispatcher, kernel)) {
            *selection = (struct selection){.kernel = named, .family = convoy_family_name(kernel)};
            return CONVOY_OK;
        }
        unavailable = unavailable && unavailable->isa < kernel->isa ? unavailable : kernel;
    }
    if (unavailable) {
        convoy_set_error("\"%s\" needs %s, which %s", name,
                         dispatcher->has_target
                             ? convoy_target_name(ISA_BIT(unavailable->isa) | unavailable->features)
                             : convoy_lacking_name(dispatcher->isas, unavailable),
                         why_unavailable(dispatcher, unavailable));
    } else {
        convoy_set_error("unknown kernel \"%s\"", name);
    }
    list_valid_names(dispatcher);
    return unavailable ? CONVOY_UNSUPPORTED : CONVOY_INVALID;
}

static const struct forced_item *find_exactly(const struct forcing *forcing, const char *node) {
    for (size_t i = 0; i < forcing->count; i++) {
        const char *named = forcing->items[i].node;
        if (named && node ? strcmp(named, node) == 0 : named == node) {
            return &forcing->items[i];
        }
    }
    return NULL;
}

/* Exact spelling goes first, so that nodes whose names differ only in case can be told apart. */
const struct forced_item *convoy_forcing_find(const struct forcing *forcing, const char *node) {
    const struct forced_item *found = find_exactly(forcing, node);
    for (size_t i = 0; i < forcing->count && node && !found; i++) {
        if (forcing->items[i].node && convoy_is_word(node, forcing->items[i].node)) {
            found = &forcing->items[i];
        }
    }
    return found;
}

static convoy_status add_item(char *text, const convoy_dispatcher *dispatcher,
                              struct forcing *forcing) {
    struct forced_item item = {0};
    char *equals = strrchr(text, '='); /* the last, since a node's name may hold one too */
    if (equals == text) {
        return FAIL(CONVOY_INVALID, "\"%s\" lacks a node's name before the =", text);
    }
    if (equals) {
        *equals = '\0';
        item.node = convoy_trim(text);
        text = convoy_trim(equals + 1);
    }
    TRY(convoy_read_selection(text, dispatcher, &item.selection));

    const struct forced_item *earlier = find_exactly(forcing, item.node);
    if (!earlier) {
        forcing->items[forcing->count++] = item;
    } else if (earlier->selection.kernel != item.selection.kernel ||
               earlier->selection.family != item.selection.family) {
        return FAIL(CONVOY_INVALID, "both %s and %s are forced for %s",
                    convoy_selection_name(earlier->selection),
                    convoy_selection_name(item.selection), item.node ? item.node : "all layers");
    }
    return CONVOY_OK;
}

convoy_status convoy_forcing_read(const char *text, const convoy_dispatcher *dispatcher,
                                  struct forcing *forcing) {
    size_t most_items = 1;
    for (const char *next = text; *next; next++) {
        most_items += *next == ',';
    }
    *forcing = (struct forcing){.text = convoy_copy_text(text),
                                .items = convoy_allocate(most_items, sizeof *forcing->items)};
    if (!forcing->text || !forcing->items) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (char *rest = forcing->text; rest;) {
        char *item = convoy_trim(strsep(&rest, ","));
        if (*item) {
            TRY(add_item(item, dispatcher, forcing));
        }
    }
    return CONVOY_OK;
}

void convoy_forcing_release(struct forcing *forcing) {
    convoy_release(forcing->text);
    convoy_release(forcing->items);
}

static convoy_status fail_unknown_node(const char *node, const char *const *nodes, size_t count) {
    convoy_set_error("no convolution is named \"%s\"; valid names:%s", node, count ? "" : " none");
    for (size_t i = 0; i < size_min(count, MOST_NODES_LISTED + 1); i++) {
        convoy_list_in_error(i, i < MOST_NODES_LISTED ? nodes[i] : "...");
    }
    return CONVOY_INVALID;
}

convoy_status convoy_forcing_check_nodes(const struct forcing *forcing, const char *const *nodes,
                                         size_t count) {
    for (size_t i = 0; i < forcing->count; i++) {
        const char *node = forcing->items[i].node;
        bool known = !node;
        for (size_t j = 0; j < count && !known; j++) {
            known = convoy_is_word(nodes[j], node);
        }
        if (!known) {
            return fail_unknown_node(node, nodes, count);
        }
    }
    return CONVOY_OK;
}
