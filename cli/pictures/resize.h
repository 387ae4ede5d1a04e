/* Resizing as Pillow does it, and so as most networks saw their training pictures. */
#ifndef CONVOY_CLI_PICTURES_RESIZE_H
#define CONVOY_CLI_PICTURES_RESIZE_H

#include "cli/formats/picture.h"

enum filter {
    FILTER_BILINEAR,
    FILTER_BICUBIC
};

/* One axis is resized to `resized` pixels, and then `kept` of them remain, from `first` on. */
struct cut {
    size_t resized, first, kept;
};

/* Replaces the picture. When it shrinks, the filter widens to match, so nothing aliases. */
convoy_status resize_picture(struct picture *picture, enum filter filter, struct cut across,
                             struct cut down);

#endif
