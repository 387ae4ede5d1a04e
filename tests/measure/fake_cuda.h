/* The controls of a stand-in for the CUDA driver, whose one GPU runs behind the host. */
#ifndef CONVOY_TESTS_MEASURE_FAKE_CUDA_H
#define CONVOY_TESTS_MEASURE_FAKE_CUDA_H

struct fake_cuda {
    int has_no_gpu;
    int calls, failing_call; /* counted from 1, among those that can fail */
    void *current_context;
    int primary_context_holders;
    int resets;      /* of the primary context, by its last release */
    int stale_uses;  /* of events that a reset had destroyed */
    int cleaning_up; /* from a release on, nothing is made to fail */
    int live_events, created_events, waits;
    void *last_stream;
    double queued_ms;   /* the GPU's time once all work so far is done */
    double finished_ms; /* how far it is known to have got */
};

extern struct fake_cuda fake_cuda;

/* For tests that play another user of the GPU. */
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuDevicePrimaryCtxRelease_v2(int device);

#endif
