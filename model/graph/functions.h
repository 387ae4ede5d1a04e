/* A model's local functions: finding the one that a node calls, and passing it attributes. */
#ifndef CONVOY_MODEL_GRAPH_FUNCTIONS_H
#define CONVOY_MODEL_GRAPH_FUNCTIONS_H

#include "model/read/protobuf.h"

struct functions {
    struct function *sorted;
    size_t count;
};

/* Also checks, without expanding any call, that the whole model stays within the limits on nodes
 * and nesting. */
convoy_status convoy_list_functions(struct heap *heap, const ConvoyOnnx__Model *model,
                                    struct functions *functions);

/* Null if the node calls none. */
const ConvoyOnnx__Function *convoy_called_function(const struct functions *functions,
                                                   const ConvoyOnnx__Node *node);

/* Replaces a node of the function's body with a copy in which each reference to an attribute of
 * the function has its value for this call. One without a value is left out. */
convoy_status convoy_bind_attributes(struct heap *heap, const ConvoyOnnx__Function *function,
                                     const ConvoyOnnx__Node *call, const ConvoyOnnx__Node **node);

#endif
