/* Reading what the user forces: "winograd", or "Convolution28=direct,winograd". */
#ifndef CONVOY_DISPATCH_CHOICE_FORCING_H
#define CONVOY_DISPATCH_CHOICE_FORCING_H

#include "convoy/dispatcher.h"
#include "kernels/kernel.h"

/* The kernels to choose among: one, a family, or all of them if both are null. */
struct selection {
    const struct conv_kernel *kernel;
    const char *family;
    bool exact_only; /* those that are not exact count as refusing */
};

bool convoy_selects(struct selection selection, const struct conv_kernel *kernel);

/* The kernel's or the family's name, or "any". */
const char *convoy_selection_name(struct selection selection);

/* Fails, listing the valid names, if `name` is unknown or the dispatcher does not allow it. */
convoy_status convoy_read_selection(const char *name, const convoy_dispatcher *dispatcher,
                                    struct selection *selection);

struct forced_item {
    const char *node; /* null for all nodes */
    struct selection selection;
};

struct forcing {
    char *text; /* the items point into it */
    struct forced_item *items;
    size_t count;
};

/* Release `forcing` even after a failure. */
convoy_status convoy_forcing_read(const char *text, const convoy_dispatcher *dispatcher,
                                  struct forcing *forcing);
void convoy_forcing_release(struct forcing *forcing);

/* The item for one node, or with a null `node` the item for all. Null if there is none. */
const struct forced_item *convoy_forcing_find(const struct forcing *forcing, const char *node);

/* Fails, listing `nodes`, if an item names a node that is not among them. */
convoy_status convoy_forcing_check_nodes(const struct forcing *forcing, const char *const *nodes,
                                         size_t count);

#endif
