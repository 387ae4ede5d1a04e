#include "tests/measure/fake_cuda.h"

#include <stdlib.h>

/* The driver's own numbers. */
enum {
    SUCCESS = 0,
    NO_DEVICE = 100,
    INVALID_CONTEXT = 201,
    NOT_READY = 600,
    CONTEXT_IS_DESTROYED = 709,
    UNKNOWN = 999
};

struct fake_cuda fake_cuda;

static int fails_now(void) {
    return !fake_cuda.cleaning_up && ++fake_cuda.calls == fake_cuda.failing_call;
}

#define PRIMARY_CONTEXT ((void *)&fake_cuda)

struct event {
    double reached_ms; /* when the GPU will reach it */
    void *context;
    int resets_before;
};

static int check_current_context(void) {
    if (!fake_cuda.current_context) {
        return INVALID_CONTEXT;
    }
    return fake_cuda.current_context == PRIMARY_CONTEXT && !fake_cuda.primary_context_holders
               ? CONTEXT_IS_DESTROYED
               : SUCCESS;
}

static int is_stale(const struct event *event) {
    const int stale = event->context == PRIMARY_CONTEXT && event->resets_before != fake_cuda.resets;
    fake_cuda.stale_uses += stale;
    return stale;
}

int cuInit(unsigned flags) {
    return fake_cuda.has_no_gpu ? NO_DEVICE : flags || fails_now() ? UNKNOWN : SUCCESS;
}

int cuGetErrorName(int result, const char **name) {
    *name = result == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return SUCCESS;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return fails_now() ? UNKNOWN : SUCCESS;
}

int cuCtxGetCurrent(void **context) {
    *context = fake_cuda.current_context;
    return fails_now() ? UNKNOWN : SUCCESS;
}

int cuCtxSetCurrent(void *context) {
    fake_cuda.current_context = context;
    return fails_now() ? UNKNOWN : SUCCESS;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    if (device != 0 || fails_now()) {
        return UNKNOWN;
    }
    *context = PRIMARY_CONTEXT;
    fake_cuda.primary_context_holders++;
    return SUCCESS;
}

/* As the driver's manual says, the last release resets the context, and no release pops it. */
int cuDevicePrimaryCtxRelease_v2(int device) {
    if (device != 0 || fake_cuda.primary_context_holders == 0) {
        return INVALID_CONTEXT;
    }
    fake_cuda.resets += --fake_cuda.primary_context_holders == 0;
    fake_cuda.cleaning_up = 1;
    return SUCCESS;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    *flags = 0;
    *active = fake_cuda.primary_context_holders > 0;
    return device != 0 || fails_now() ? UNKNOWN : SUCCESS;
}

int cuCtxGetDevice(int *device) {
    *device = 0;
    return fails_now() ? UNKNOWN : check_current_context();
}

int cuEventCreate(struct event **event, unsigned flags) {
    if (check_current_context() != SUCCESS) {
        return check_current_context();
    }
    if (flags || fails_now()) {
        return UNKNOWN;
    }
    *event = malloc(sizeof **event);
    **event =
        (struct event){.context = fake_cuda.current_context, .resets_before = fake_cuda.resets};
    fake_cuda.live_events++;
    fake_cuda.created_events++;
    return SUCCESS;
}

int cuEventRecord(struct event *event, void *stream) {
    if (is_stale(event)) {
        return CONTEXT_IS_DESTROYED;
    }
    event->reached_ms = fake_cuda.queued_ms;
    fake_cuda.last_stream = stream;
    return fails_now() ? UNKNOWN : check_current_context();
}

int cuEventSynchronize(const struct event *event) {
    if (fake_cuda.finished_ms < event->reached_ms) {
        fake_cuda.finished_ms = event->reached_ms;
    }
    fake_cuda.waits++;
    return is_stale(event) || fails_now() ? UNKNOWN : SUCCESS;
}

int cuEventElapsedTime(float *milliseconds, const struct event *from, const struct event *to) {
    if (from->reached_ms > fake_cuda.finished_ms || to->reached_ms > fake_cuda.finished_ms) {
        return NOT_READY;
    }
    *milliseconds = (float)(to->reached_ms - from->reached_ms);
    return fails_now() ? UNKNOWN : SUCCESS;
}

int cuEventDestroy_v2(struct event *event) {
    const int result = is_stale(event) ? CONTEXT_IS_DESTROYED : SUCCESS;
    free(event);
    fake_cuda.live_events--;
    return result;
}
