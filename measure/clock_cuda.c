/* CUDA events as a device clock. The driver is loaded at run time, so the few parts of its API
 * that we call are declared here: handles are pointers, and a result of 0 is success. */
#include "convoy/measure.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"

#include <dlfcn.h>
#include <string.h>

#define DRIVER_LIBRARY "libcuda.so.1"

/* Events resolve about half a microsecond, and recording one costs a few. */
#define SHORTEST_CUDA_SAMPLE_US 200.0

enum {
    SPARE_EVENTS = 64,
    CONTEXT_IS_DESTROYED = 709 /* the driver's result code */
};

struct driver {
    int (*init)(unsigned flags);
    int (*error_name)(int result, const char **name);
    int (*get_device)(int *device, int ordinal);
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*get_context_device)(int *device);
    int (*get_primary_state)(int device, unsigned *flags, int *active);
    int (*retain_primary_context)(void **context, int device);
    int (*release_primary_context)(int device);
    int (*create_event)(void **event, unsigned flags);
    int (*record_event)(void *event, void *stream);
    int (*wait_for_event)(void *event);
    int (*event_milliseconds)(float *milliseconds, void *from, void *to);
    int (*destroy_event)(void *event);
};

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    {"cuInit", offsetof(struct driver, init)},
    {"cuGetErrorName", offsetof(struct driver, error_name)},
    {"cuDeviceGet", offsetof(struct driver, get_device)},
    {"cuCtxGetCurrent", offsetof(struct driver, get_context)},
    {"cuCtxSetCurrent", offsetof(struct driver, set_context)},
    {"cuCtxGetDevice", offsetof(struct driver, get_context_device)},
    {"cuDevicePrimaryCtxGetState", offsetof(struct driver, get_primary_state)},
    {"cuDevicePrimaryCtxRetain", offsetof(struct driver, retain_primary_context)},
    {"cuDevicePrimaryCtxRelease_v2", offsetof(struct driver, release_primary_context)},
    {"cuEventCreate", offsetof(struct driver, create_event)},
    {"cuEventRecord", offsetof(struct driver, record_event)},
    {"cuEventSynchronize", offsetof(struct driver, wait_for_event)},
    {"cuEventElapsedTime", offsetof(struct driver, event_milliseconds)},
    {"cuEventDestroy_v2", offsetof(struct driver, destroy_event)},
};

struct cuda_clock {
    convoy_clock clock;
    void *library;
    struct driver driver;
    void *stream;
    int device;
    void *primary_context; /* null unless this clock has retained it */
    /* Released events are used again, which keeps their creation out of the timed stretch. */
    void *spare[SPARE_EVENTS];
    size_t spare_count;
};

static convoy_status check(const struct cuda_clock *cuda, const char *action, int result) {
    if (result == 0) {
        return CONVOY_OK;
    }
    const char *name = NULL;
    cuda->driver.error_name(result, &name);
    return FAIL(CONVOY_UNSUPPORTED, "CUDA could not %s: %s (%d)", action,
                name ? name : "unknown error", result);
}

static void *event_of(convoy_tick tick) {
    return (void *)(uintptr_t)tick; /* NOLINT(performance-no-int-to-ptr): it began as a pointer */
}

static convoy_status add_spare_event(struct cuda_clock *cuda) {
    void **slot = &cuda->spare[cuda->spare_count];
    TRY(check(cuda, "create an event", cuda->driver.create_event(slot, 0)));
    cuda->spare_count++;
    return CONVOY_OK;
}

static convoy_status record(void *context, convoy_tick *tick) {
    struct cuda_clock *cuda = context;
    if (cuda->spare_count == 0) {
        TRY(add_spare_event(cuda));
    }
    void *event = cuda->spare[cuda->spare_count - 1];
    TRY(check(cuda, "record an event", cuda->driver.record_event(event, cuda->stream)));
    cuda->spare_count--;
    *tick = (uintptr_t)event;
    return CONVOY_OK;
}

static convoy_status elapsed(void *context, convoy_tick from, convoy_tick to, double *us) {
    const struct cuda_clock *cuda = context;
    TRY(check(cuda, "wait for an event", cuda->driver.wait_for_event(event_of(from))));
    TRY(check(cuda, "wait for an event", cuda->driver.wait_for_event(event_of(to))));
    float milliseconds = 0;
    TRY(check(cuda, "compare two events",
              cuda->driver.event_milliseconds(&milliseconds, event_of(from), event_of(to))));
    *us = 1000.0 * milliseconds;
    return CONVOY_OK;
}

static void release(void *context, convoy_tick tick) {
    struct cuda_clock *cuda = context;
    if (cuda->spare_count < SPARE_EVENTS) {
        cuda->spare[cuda->spare_count++] = event_of(tick);
    } else {
        cuda->driver.destroy_event(event_of(tick));
    }
}

static convoy_status load_driver(struct cuda_clock *cuda) {
    /* An initialised driver has threads of its own, so it is never unmapped. */
    cuda->library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!cuda->library) {
        return FAIL(CONVOY_UNSUPPORTED, "no CUDA driver: %s", dlerror());
    }
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        const void *address = dlsym(cuda->library, symbols[i].name);
        if (!address) {
            return FAIL(CONVOY_UNSUPPORTED, "the CUDA driver lacks %s", symbols[i].name);
        }
        memcpy((char *)&cuda->driver + symbols[i].offset, &address, sizeof address);
    }
    return CONVOY_OK;
}

static convoy_status retain_primary_context(struct cuda_clock *cuda) {
    void *context = NULL;
    TRY(check(cuda, "open the GPU", cuda->driver.retain_primary_context(&context, cuda->device)));
    cuda->primary_context = context;
    return CONVOY_OK;
}

/* The last release resets the context but leaves it current, where later calls would fail on it. */
static void release_primary_context(struct cuda_clock *cuda) {
    const struct driver *driver = &cuda->driver;
    driver->release_primary_context(cuda->device);
    unsigned flags = 0;
    int active = 0;
    void *current = NULL;
    if (driver->get_primary_state(cuda->device, &flags, &active) == 0 && !active &&
        driver->get_context(&current) == 0 && current == cuda->primary_context) {
        driver->set_context(NULL);
    }
    cuda->primary_context = NULL;
}

/* If `current` is a primary context, its other users may release it while the clock lives, so the
 * clock retains it too. Any other context is the caller's to keep alive. */
static convoy_status share_context(struct cuda_clock *cuda, const void *current) {
    unsigned flags = 0;
    int active = 0;
    TRY(check(cuda, "query the GPU",
              cuda->driver.get_primary_state(cuda->device, &flags, &active)));
    if (active) {
        TRY(retain_primary_context(cuda));
        if (cuda->primary_context != current) {
            release_primary_context(cuda);
        }
    }
    return CONVOY_OK;
}

/* The primary context is the one that the CUDA runtime uses, so the caller's kernels share it. */
static convoy_status enter_context(struct cuda_clock *cuda) {
    const struct driver *driver = &cuda->driver;
    void *current = NULL;
    TRY(check(cuda, "find the current context", driver->get_context(&current)));
    if (current) {
        const int result = driver->get_context_device(&cuda->device);
        if (result != CONTEXT_IS_DESTROYED) {
            TRY(check(cuda, "find the context's GPU", result));
            return share_context(cuda, current);
        }
    }
    TRY(check(cuda, "find a GPU", driver->get_device(&cuda->device, 0)));
    TRY(retain_primary_context(cuda));
    return check(cuda, "enter the GPU's context", driver->set_context(cuda->primary_context));
}

static convoy_status start(struct cuda_clock *cuda) {
    TRY(load_driver(cuda));
    TRY(check(cuda, "find a GPU", cuda->driver.init(0)));
    TRY(enter_context(cuda));
    TRY(add_spare_event(cuda));
    return add_spare_event(cuda);
}

convoy_status convoy_clock_cuda_create(void *stream, convoy_clock **clock) {
    if (!clock) {
        return FAIL(CONVOY_INVALID, "the place for the clock is null");
    }
    *clock = NULL;
    struct cuda_clock *cuda = convoy_allocate(1, sizeof *cuda);
    if (!cuda) {
        return FAIL_OUT_OF_MEMORY();
    }
    cuda->stream = stream;
    cuda->clock = (convoy_clock){
        .size = sizeof(convoy_clock),
        .name = "cuda",
        .kind = CONVOY_CLOCK_DEVICE,
        .shortest_sample_us = SHORTEST_CUDA_SAMPLE_US,
        .context = cuda,
        .record = record,
        .elapsed = elapsed,
        .release = release,
    };
    const convoy_status status = start(cuda);
    if (status != CONVOY_OK) {
        convoy_clock_cuda_destroy(&cuda->clock);
        return status;
    }
    *clock = &cuda->clock;
    return CONVOY_OK;
}

void convoy_clock_cuda_destroy(convoy_clock *clock) {
    if (!clock) {
        return;
    }
    struct cuda_clock *cuda = clock->context;
    for (size_t i = 0; i < cuda->spare_count; i++) {
        cuda->driver.destroy_event(cuda->spare[i]);
    }
    if (cuda->primary_context) {
        release_primary_context(cuda);
    }
    if (cuda->library) {
        dlclose(cuda->library);
    }
    convoy_release(cuda);
}
