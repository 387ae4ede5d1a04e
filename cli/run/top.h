/* A classifier's best classes. */
#ifndef CONVOY_CLI_RUN_TOP_H
#define CONVOY_CLI_RUN_TOP_H

#include "frame/runner.h"

struct ranked_class {
    size_t index;
    double score, probability;
};

/* Starts zeroed. */
struct ranking {
    json_t *labels; /* null, or a string for each class */
    size_t output;  /* the one that holds the scores */
    size_t rows, classes;
    size_t shown;                /* classes of each row */
    bool softmax;                /* was applied, because the scores were not probabilities yet */
    struct ranked_class *ranked; /* every row's classes, the best first */
};

/* Finds the scores and reads the labels, as the options --top-output and --labels say. */
convoy_status prepare_ranking(const struct arguments *arguments, const convoy_model *model,
                              size_t shown, struct ranking *ranking);

/* After a run. Of equal scores, the lower class comes first. NaN is an error. */
convoy_status rank_classes(const struct runner *runner, struct ranking *ranking);

void print_ranking(const struct arguments *arguments, const convoy_model *model,
                   const struct ranking *ranking);
json_t *ranking_json(const struct arguments *arguments, const convoy_model *model,
                     const struct ranking *ranking);

void release_ranking(struct ranking *ranking);

#endif
