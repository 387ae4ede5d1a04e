/* The inside of a study. */
#ifndef CONVOY_STUDY_STUDY_H
#define CONVOY_STUDY_STUDY_H

#include "convoy/study.h"
#include "dispatch/dispatcher.h"
#include "study/layers/layers.h"
#include "study/lineup.h"

enum {
    MOST_STUDY_ROUNDS = 2000
};

struct study {
    convoy_study_options options; /* with the defaults filled in */
    struct layer_list list;
    struct lineup lineup;
    size_t races, races_done; /* layers that are the same race once */
    double share_of_race;     /* that is done */
    uint64_t reported_ns;
    bool warned_of_threads;
};

/* A layer's rows, the fastest first. They are one block with their text, for convoy_release. */
struct layer_rows {
    convoy_study_row *rows;
    size_t count;
};

convoy_status convoy_study_layer(struct study *study, const struct listed_layer *listed,
                                 struct layer_rows *rows);

/* Tells the caller how far the study is, unless it has just done so. Fails if the caller stops it.
 */
convoy_status convoy_study_report(struct study *study);

#endif
