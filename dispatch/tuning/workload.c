#include "dispatch/tuning/workload.h"

#include "core/size.h"

#include <math.h>

/* Reading or writing a value takes about as long as this many multiply-adds. */
#define WORK_PER_VALUE 16.0

/* An 8-bit layer takes about this part of a float one's time. */
#define INT8_WORK 0.5

static double work_of(struct layer_size size) {
    const double values = (double)size.inputs + (double)size.weights + (double)size.outputs;
    return (size.type == ELEMENT_INT8 ? INT8_WORK : 1) *
           ((double)size.outputs * (double)size.depth + WORK_PER_VALUE * values);
}

static bool are_alike(struct layer_size a, struct layer_size b) {
    return a.inputs == b.inputs && a.weights == b.weights && a.outputs == b.outputs &&
           a.depth == b.depth && a.type == b.type;
}

static bool is_known(const struct workload *workload, struct layer_size size) {
    for (size_t i = 0; i < workload->size_count; i++) {
        if (are_alike(workload->sizes[i], size)) {
            return true;
        }
    }
    return false;
}

void convoy_workload_add(struct workload *workload, struct layer_size size) {
    workload->weight_bytes =
        size_add(workload->weight_bytes, size_mul(size.weights, element_bytes(size.type)));
    if (is_known(workload, size)) {
        return;
    }
    workload->work += work_of(size);
    if (workload->size_count < MOST_SIZES_COMPARED) {
        workload->sizes[workload->size_count++] = size;
    }
}

double convoy_workload_share(const struct workload *workload, const struct conv_problem *problem) {
    const convoy_conv_shape *shape = &problem->shape;
    const double work = work_of((struct layer_size){
        .inputs = shape->batch * shape->channels * shape->height * shape->width,
        .weights = shape->out_channels * conv_depth(shape),
        .outputs = shape->batch * shape->out_channels * problem->out_height * problem->out_width,
        .depth = conv_depth(shape),
        .type = problem->type});
    return work / fmax(work, workload->work);
}
