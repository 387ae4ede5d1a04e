/* convoy info MODEL: what a model takes and gives, what it costs, and whether it runs. */
#ifndef CONVOY_CLI_INFO_SUMMARY_H
#define CONVOY_CLI_INFO_SUMMARY_H

#include "convoy/model_quantization.h"
#include "frame/runner.h"
#include "model/outline.h"
#include "model/refusals.h"

enum verdict {
    MODEL_RUNS,
    MODEL_REFUSED,
    MODEL_NEEDS_SHAPES, /* nothing is refused so far, but the rest cannot be known without them */
    MODEL_NEEDS_VALUES  /* the same, for an input that decides a shape or is a weight */
};

struct summary {
    const char *path;
    convoy_outline *outline;
    enum verdict verdict;
    convoy_model *model; /* null unless it runs */
    char *obstacle;      /* otherwise the loader's message */
    struct refusals refusals;
    bool shapes_given;
    uint64_t flops;
    /* Each name once. A dimension without one is "INPUT[AXIS]", and a whole shape "INPUT[...]". */
    json_t *open_dimensions;
};

/* Fails for a damaged file or a SHAPE_OPTION that does not fit, but not for a refusal. Release the
 * summary even then. */
convoy_status summarise_model(const struct arguments *arguments, convoy_dispatcher *dispatcher,
                              struct summary *summary);
void release_summary(struct summary *summary);

void print_summary(const struct summary *summary);
json_t *summary_json(const struct summary *summary);

/* The inputs and then the outputs, by one index. `planned` is null unless the model runs. */
struct port {
    const convoy_declared_tensor *declared;
    const convoy_tensor *planned;
    const convoy_tensor_quantization *quantization; /* or null */
};

struct port port_at(const struct summary *summary, size_t index);

#endif
