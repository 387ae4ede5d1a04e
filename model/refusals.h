/* Why a model cannot run: its unsupported parts, grouped by cause. */
#ifndef CONVOY_MODEL_REFUSALS_H
#define CONVOY_MODEL_REFUSALS_H

#include "model/heap.h"

/* Beyond these, parts are only counted. */
enum {
    MAX_CAUSES = 64,
    MAX_CAUSE_OPERATORS = 16
};

struct cause {
    const char *part;    /* "node", "input", "output" or "initializer" */
    const char *example; /* the name of the first such part */
    const char *reason;  /* as it was given for the example */
    const char *key;     /* the reason without the names of values */
    size_t count;
    /* Of the nodes, the example's first. */
    const char *operators[MAX_CAUSE_OPERATORS];
    size_t operator_count;
};

/* Starts zeroed. Its owner releases the heap. */
struct refusals {
    struct heap heap;
    struct cause *causes[MAX_CAUSES];
    size_t cause_count, part_count;
};

struct node;

/* These two take the status of checking one part. If it is CONVOY_UNSUPPORTED, they record the last
 * error and succeed. Any other failure is passed on, with the part's name before its message. */
convoy_status convoy_collect_value(struct refusals *refusals, const char *part, const char *name,
                                   convoy_status status);
convoy_status convoy_collect_node(struct refusals *refusals, const struct node *node,
                                  convoy_status status);

/* Makes the last error a list with a line for each cause, and returns CONVOY_UNSUPPORTED. */
convoy_status convoy_report_refusals(const struct refusals *refusals);

#endif
