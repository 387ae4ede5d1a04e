/* What each name means in each scope. */
#ifndef CONVOY_MODEL_GRAPH_NAMES_H
#define CONVOY_MODEL_GRAPH_NAMES_H

#include "model/graph/flatten.h"

/* A hash table, never more than half full. */
struct names {
    struct meaning *slots;
    size_t capacity;
};

/* With room for `value_count` values. The functions' parameters already stand for what their calls
 * pass. */
convoy_status convoy_create_names(struct heap *heap, const struct flat_graph *flat,
                                  size_t value_count, struct names *names);

/* Names the value. One without a name is one that nothing can read. */
convoy_status convoy_define_name(const struct names *names, const struct scope *scope,
                                 const char *name, struct value *value);

/* Null if nothing defines the name, or it is left out. */
struct value *convoy_named_value(const struct names *names, const struct scope *scope,
                                 const char *name);

/* Whether the name is empty, or stands for an input that a call does not pass. */
bool convoy_is_left_out(const struct names *names, const struct scope *scope, const char *name);

#endif
