/* The inside of a loaded model. */
#ifndef CONVOY_MODEL_MODEL_H
#define CONVOY_MODEL_MODEL_H

#include "convoy/model_quantization.h"
#include "model/plan/plan.h"

#include <stdatomic.h>

struct convoy_model {
    struct model_plan plan; /* whose heap holds the tensors below too */
    /* An input with data was fixed when loading: no step reads it. */
    convoy_tensor *inputs, *outputs;
    size_t input_count, output_count;
    const convoy_tensor_quantization *quantizations; /* as in struct graph */
    enum isa isa;                /* of the tensor kernels; no convolution's is higher */
    struct blueprint *blueprint; /* null if the model can have no other shapes */
    atomic_size_t extra_owners;  /* reshaping such a model gives the same one again */
};

size_t convoy_tensor_bytes(const convoy_tensor *tensor);

/* convoy_model_load, which also leaves the causes of a refusal in `refusals`, unless that is null.
 * A model that is refused as a whole, for its size, has none. */
struct refusals;
convoy_status convoy_model_load_or_refuse(const char *path, const convoy_model_options *options,
                                          struct refusals *refusals, convoy_model **model);

#endif
