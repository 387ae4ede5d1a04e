/* Fitting pictures to a model's input. */
#ifndef CONVOY_CLI_PICTURES_BATCH_H
#define CONVOY_CLI_PICTURES_BATCH_H

#include "cli/pictures/recipe.h"
#include "convoy/model_outline.h"

struct picture_file {
    const char *path;
    struct bytes bytes;
};

/* Makes the tensor for `input`, with the pictures as its batch, and says on standard error what it
 * did. An open size is the first picture's, unless `shape` is not null and so replaces the input's.
 * Free `*tensor` with convoy_release, after a failure too. */
convoy_status batch_pictures(const struct picture_file *files, size_t count,
                             const convoy_declared_tensor *input, const convoy_tensor *shape,
                             const struct picture_recipe *recipe, convoy_tensor **tensor);

#endif
