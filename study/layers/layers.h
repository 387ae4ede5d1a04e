/* The one reader of layers: SHAPEs, sweeps, benchdnn's descriptors, list files and models. */
#ifndef CONVOY_STUDY_LAYERS_LAYERS_H
#define CONVOY_STUDY_LAYERS_LAYERS_H

#include "convoy/model.h"
#include "dispatch/log.h"
#include "dispatch/shape_text.h"
#include "kernels/problem.h"

enum {
    LAYER_TEXT_BYTES = CONVOY_SHAPE_TEXT_BYTES + 128
};

struct listed_layer {
    char *name;                  /* its SHAPE, if it was given none */
    char text[LAYER_TEXT_BYTES]; /* its SHAPE in full, with any fusion */
    size_t fusion_start;         /* in `text`, after the comma */
    struct conv_description description;
    size_t original; /* its own index, or that of an earlier layer of its model that is the same */
};

/* Starts zeroed, but for any of the first two fields. Release it even after a failure. */
struct layer_list {
    const struct log *log;              /* is warned of the lines and columns that are ignored */
    const convoy_model_options *models; /* how to load them */
    struct listed_layer *layers;
    size_t count, capacity;
};

/* Appends the layers that one word of a command line stands for. */
convoy_status convoy_read_layers(struct layer_list *list, const char *word);

/* Appends those of a list file's contents. Messages call it `source`. */
convoy_status convoy_read_layer_list(struct layer_list *list, const char *source, const void *bytes,
                                     size_t size);

void convoy_release_layers(struct layer_list *list);

/* Writes the SHAPE of a convolution, with its fusion. Any clamp counts as relu or relu6. Returns
 * `text`. */
char *convoy_layer_text(const struct conv_problem *problem, char text[LAYER_TEXT_BYTES]);

#endif
