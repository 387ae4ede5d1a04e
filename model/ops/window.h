/* The attributes that convolutions and pools share. A 1-D node is a 2-D one of height 1. */
#ifndef CONVOY_MODEL_OPS_WINDOW_H
#define CONVOY_MODEL_OPS_WINDOW_H

#include "model/ops/op.h"

#define WINDOW_ATTRIBUTES "auto_pad:s dilations:I kernel_shape:I pads:I strides:I"

enum auto_pad {
    PAD_AS_GIVEN,
    PAD_VALID,
    PAD_SAME_UPPER, /* an odd pixel of padding goes last */
    PAD_SAME_LOWER
};

struct windows {
    struct window y, x;
    enum auto_pad auto_pad;
};

/* Whether the windows lie side by side from the first pixel on. */
static inline bool window_tiles(const struct window *window) {
    return (window->stride == window->taps || window->out_size == 1) &&
           window_reach(window) == window->taps && window->pad_before == 0 &&
           window->out_size == window->size / window->taps;
}

const char *convoy_refuses_volumes(const struct node *node);

/* Reads an attribute with one number per image axis. Leaves them as they are if it is absent. */
convoy_status convoy_read_pair(const struct node *node, const char *name, int64_t least, size_t *y,
                               size_t *x);

/* The same for ConvTranspose's `output_shape`, which may start with the batch and the channels. */
convoy_status convoy_read_output_shape(const struct node *node, size_t *height, size_t *width);

/* Reads all but the output's size. `weights` gives the taps, and is null for a pool. */
convoy_status convoy_read_windows(const struct node *node, const struct value *weights,
                                  struct windows *windows);

/* The same, and applies `auto_pad` and `ceil_mode` to find the padding and the output's size. */
convoy_status convoy_slide_windows(const struct node *node, const struct value *weights,
                                   struct windows *windows);

/* The shape of the node's output. */
struct shape convoy_windowed_shape(const struct node *node, size_t channels,
                                   const struct windows *windows);

/* Whether the weights and the bias of a Conv or a ConvTranspose are the same for all inputs. */
bool convoy_has_lasting_weights(const struct node *node);

/* Checks the group count and the bias of a Conv or a ConvTranspose. */
convoy_status convoy_read_groups(const struct node *node, size_t *groups);
convoy_status convoy_check_bias(const struct node *node, size_t out_channels);

#endif
