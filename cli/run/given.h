/* The files that the user names with --input. */
#ifndef CONVOY_CLI_RUN_GIVEN_H
#define CONVOY_CLI_RUN_GIVEN_H

#include "cli/pictures/batch.h"

struct given_file {
    char *name; /* of the input, or null to take the next */
    const char *path;
    convoy_tensor *tensor; /* null for a picture that has not been fitted yet */
    struct bytes picture;
    bool chose_shape; /* the picture decided more of its input's shape than the batch */
};

/* Gives each picture that starts a batch its tensor and its input's name. The rest of a batch stay
 * without tensors. */
convoy_status fit_pictures(const struct arguments *arguments, const struct picture_recipe *recipe,
                           struct given_file *files, size_t count);

#endif
