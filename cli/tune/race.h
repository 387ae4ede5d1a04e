/* The tuner's results for a model's layers, as `tune` and `demo` show them. */
#ifndef CONVOY_CLI_TUNE_RACE_H
#define CONVOY_CLI_TUNE_RACE_H

#include "convoy/model.h"
#include "frame/json.h"

#define MEASURE_EVERY_LAYER ((convoy_dispatcher_options){.measure = CONVOY_MEASURE_ALWAYS})

enum race_detail {
    BEST_OF_EACH_FAMILY,
    EVERY_CANDIDATE
};

void print_races(const convoy_model *model, enum race_detail detail);

/* One entry per convolution. */
json_t *races_json(const convoy_model *model);

#endif
