/* What the parts of the reader offer each other. A `name` may be null or empty. */
#ifndef CONVOY_STUDY_LAYERS_PARTS_H
#define CONVOY_STUDY_LAYERS_PARTS_H

#include "study/layers/layers.h"

enum {
    TYPED_SHAPE_BYTES = 1024 /* the longest that is read, once a sweep has been expanded */
};

/* Appends one SHAPE, which may have ties. */
convoy_status convoy_add_layer(struct layer_list *list, const char *name, const char *shape);

/* Appends every combination of the values in a SHAPE's braces. The last vary the quickest. */
convoy_status convoy_add_sweep(struct layer_list *list, const char *name, const char *sweep);

/* Replaces "k=2c", "g=c", a width of "h" and "p=same" by numbers. */
convoy_status convoy_resolve_ties(const char *shape, char resolved[TYPED_SHAPE_BYTES]);

/* Whether it starts like one of benchdnn's descriptors: "mb1ic64ih56oc64kh3". */
bool convoy_is_descriptor(const char *text);
convoy_status convoy_add_descriptor(struct layer_list *list, const char *name, const char *text);

/* Appends each convolution of an ONNX file. */
convoy_status convoy_add_model(struct layer_list *list, const char *path);

#endif
