/* The two forms of convoy check. Each prints its report, and counts the failures in `*failed`. */
#ifndef CONVOY_CLI_CHECK_CHECK_H
#define CONVOY_CLI_CHECK_CHECK_H

#include "cli/pictures/recipe.h"
#include "convoy/dispatcher.h"
#include "frame/command.h"

/* Which seeded cases to run. With no count, as many as it takes to check each kernel enough. */
struct case_range {
    size_t first_seed, count;
};

/* Checks kernels on seeded data. Fails if every kernel refused every case. */
convoy_status check_kernels(const struct arguments *arguments, const convoy_dispatcher *dispatcher,
                            struct case_range cases, size_t *failed);

/* Checks each convolution of a model on the user's own inputs. */
convoy_status check_model(const struct arguments *arguments, const struct picture_recipe *recipe,
                          convoy_dispatcher *dispatcher, size_t *failed);

#endif
