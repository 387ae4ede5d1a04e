/* Another runtime that runs whole models, on one thread and with no instruction ceiling. */
#ifndef CONVOY_BENCH_COMPARE_PEER_H
#define CONVOY_BENCH_COMPARE_PEER_H

#include "convoy/measure.h"
#include "frame/runner.h"

/* The peer reads the runner's own inputs, and takes names and shapes from its model. */
struct peer_job {
    const char *path;
    const struct runner *runner;
    void **outputs; /* where the peer writes */
};

struct peer {
    char name[48]; /* with its version */
    void *runtime;
    /* Loads the model and binds every buffer. After a failure `*session` still needs closing. */
    convoy_status (*open)(const struct peer *self, const struct peer_job *job, void **session);
    convoy_work_fn *run;
    void (*close)(void *session); /* accepts null */
};

/* `library` is a libonnxruntime.so: several versions can be loaded side by side. */
convoy_status load_onnxruntime(const char *library, struct peer *peer);
convoy_status load_openvino(struct peer *peer);

static inline void copy_dims(const convoy_tensor *tensor, int64_t *dims) {
    for (size_t i = 0; i < tensor->rank; i++) {
        dims[i] = (int64_t)tensor->dims[i];
    }
}

#endif
