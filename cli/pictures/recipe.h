/* The options that say how a picture becomes a tensor. */
#ifndef CONVOY_CLI_PICTURES_RECIPE_H
#define CONVOY_CLI_PICTURES_RECIPE_H

#include "cli/pictures/resize.h"
#include "frame/runner.h"

/* clang-format off */
#define PICTURE_OPTIONS                                                                            \
    {.name = "scale", .value = "X",                                                                \
     .help = "multiply pixels (0 to 255) by this; default 1/255, or 1 for integers"},              \
    {.name = "mean", .value = "X[,X,X]", .help = "then subtract this, for each channel"},          \
    {.name = "std", .value = "X[,X,X]", .help = "then divide by this standard deviation"},         \
    {.name = "channels", .value = "rgb|bgr", .help = "the channel order; default rgb"},            \
    {.name = "fit", .value = "stretch|crop", .help = "stretch (the default), or crop the centre"}, \
    {.name = "crop", .value = "SHARE",                                                             \
     .help = "crop, and keep only this share of the side: 0.875 or 224/256"},                      \
    {.name = "filter", .value = "NAME", .help = "resize with bilinear (the default) or bicubic"},  \
    {.name = "layout", .value = "AXES",                                                            \
     .help = "nchw, nhwc, chw, hwc, nhw or hw, if the shape leaves doubt"},                        \
    SHAPE_OPTION
/* clang-format on */

enum {
    MAX_CHANNELS = 4
};

/* One number for all channels, or one for each. */
struct per_channel {
    size_t count; /* 0 if the option was not given */
    double values[MAX_CHANNELS];
};

/* value = (pixel * scale - mean) / deviation */
struct picture_recipe {
    struct per_channel scale, mean, deviation;
    bool bgr;
    double crop; /* the share of the side that is kept; 0 stretches instead */
    enum filter filter;
    size_t side_multiple; /* an open side is rounded to a multiple of this */
    const char *layout;   /* "NCHW", or null to go by the shape */
};

/* False after reporting a usage error. */
bool read_picture_recipe(const struct arguments *arguments, struct picture_recipe *recipe);

/* The name of one of PICTURE_OPTIONS that was given, or null. */
const char *given_picture_option(const struct arguments *arguments);

const char *filter_name(enum filter filter);

#endif
