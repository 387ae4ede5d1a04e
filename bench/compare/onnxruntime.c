/* ONNX Runtime at its best: all graph optimisations, open dimensions fixed, buffers bound. */
#include "bench/compare/peer.h"
#include "core/error.h"
#include "core/memory.h"
#include "frame/tensor.h"

#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>

/* Calls a function of the `api` in scope. */
#define ORT(call) checked(api, api->call)

struct runtime {
    const OrtApi *api;
    OrtEnv *environment;
    OrtMemoryInfo *memory;
};

struct session {
    const OrtApi *api;
    OrtSessionOptions *options;
    OrtSession *session;
    OrtIoBinding *binding;
    OrtRunOptions *run_options;
};

static convoy_status checked(const OrtApi *api, OrtStatus *status) {
    if (!status) {
        return CONVOY_OK;
    }
    convoy_set_error("%s", api->GetErrorMessage(status));
    api->ReleaseStatus(status);
    return CONVOY_UNSUPPORTED;
}

static convoy_status create_options(struct session *self) {
    const OrtApi *api = self->api;
    TRY(ORT(CreateSessionOptions(&self->options)));
    TRY(ORT(SetSessionGraphOptimizationLevel(self->options, ORT_ENABLE_ALL)));
    TRY(ORT(SetSessionExecutionMode(self->options, ORT_SEQUENTIAL)));
    TRY(ORT(SetIntraOpNumThreads(self->options, 1)));
    TRY(ORT(SetInterOpNumThreads(self->options, 1)));
    return ORT(CreateRunOptions(&self->run_options));
}

static convoy_status fix_named_dims(struct session *self, const OrtTypeInfo *type,
                                    const convoy_tensor *input) {
    const OrtApi *api = self->api;
    const OrtTensorTypeAndShapeInfo *shape;
    const char *names[MAX_TENSOR_RANK] = {0};
    TRY(ORT(CastTypeInfoToTensorInfo(type, &shape)));
    TRY(ORT(GetSymbolicDimensions(shape, names, input->rank)));
    for (size_t i = 0; i < input->rank; i++) {
        if (names[i] && *names[i]) {
            TRY(ORT(
                AddFreeDimensionOverrideByName(self->options, names[i], (int64_t)input->dims[i])));
        }
    }
    return CONVOY_OK;
}

/* Known sizes let it fold shape arithmetic, as convoy does. A first session tells their names. */
static convoy_status create_session(struct session *self, const struct runtime *runtime,
                                    const struct peer_job *job) {
    const OrtApi *api = self->api;
    const convoy_model *model = job->runner->model;
    TRY(ORT(CreateSession(runtime->environment, job->path, self->options, &self->session)));
    for (size_t i = 0; i < convoy_model_input_count(model); i++) {
        OrtTypeInfo *type;
        TRY(ORT(SessionGetInputTypeInfo(self->session, i, &type)));
        const convoy_status status = fix_named_dims(self, type, convoy_model_input(model, i));
        api->ReleaseTypeInfo(type);
        TRY(status);
    }
    api->ReleaseSession(self->session);
    self->session = NULL;
    return ORT(CreateSession(runtime->environment, job->path, self->options, &self->session));
}

static convoy_status bind(struct session *self, const struct runtime *runtime, bool is_input,
                          const convoy_tensor *tensor, void *data) {
    const OrtApi *api = self->api;
    int64_t dims[MAX_TENSOR_RANK];
    copy_dims(tensor, dims);
    OrtValue *value;
    TRY(ORT(CreateTensorWithDataAsOrtValue(runtime->memory, data, tensor_bytes(tensor), dims,
                                           tensor->rank, (ONNXTensorElementDataType)tensor->type,
                                           &value)));
    const convoy_status status = is_input ? ORT(BindInput(self->binding, tensor->name, value))
                                          : ORT(BindOutput(self->binding, tensor->name, value));
    api->ReleaseValue(value);
    return status;
}

static convoy_status open_session(const struct peer *peer, const struct peer_job *job,
                                  void **session) {
    const struct runtime *runtime = peer->runtime;
    const convoy_model *model = job->runner->model;
    struct session *self = *session = convoy_allocate(1, sizeof *self);
    if (!self) {
        return FAIL_OUT_OF_MEMORY();
    }
    const OrtApi *api = self->api = runtime->api;
    TRY(create_options(self));
    TRY(create_session(self, runtime, job));
    TRY(ORT(CreateIoBinding(self->session, &self->binding)));
    for (size_t i = 0; i < convoy_model_input_count(model); i++) {
        TRY(bind(self, runtime, true, convoy_model_input(model, i), job->runner->inputs[i]));
    }
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        TRY(bind(self, runtime, false, convoy_model_output(model, i), job->outputs[i]));
    }
    return CONVOY_OK;
}

static convoy_status run_session(void *session) {
    const struct session *self = session;
    const OrtApi *api = self->api;
    return ORT(RunWithBinding(self->session, self->run_options, self->binding));
}

static void close_session(void *session) {
    struct session *self = session;
    if (self) {
        self->api->ReleaseIoBinding(self->binding);
        self->api->ReleaseSession(self->session);
        self->api->ReleaseSessionOptions(self->options);
        self->api->ReleaseRunOptions(self->run_options);
        convoy_release(self);
    }
}

convoy_status load_onnxruntime(const char *library, struct peer *peer) {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1); /* a benchmark has no business on the network */
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    const OrtApiBase *(*get_base)(void) =
        handle ? (const OrtApiBase *(*)(void))dlsym(handle, "OrtGetApiBase") : NULL;
    if (!get_base) {
        return FAIL(CONVOY_IO_ERROR, "%s", dlerror());
    }
    const OrtApi *api = get_base()->GetApi(ORT_API_VERSION);
    if (!api) {
        return FAIL(CONVOY_UNSUPPORTED, "%s is older than 1.%d", library, ORT_API_VERSION);
    }
    struct runtime *runtime =
        convoy_allocate(1, sizeof *runtime); /* lasts as long as the process */
    if (!runtime) {
        return FAIL_OUT_OF_MEMORY();
    }
    runtime->api = api;
    *peer = (struct peer){
        .runtime = runtime, .open = open_session, .run = run_session, .close = close_session};
    snprintf(peer->name, sizeof peer->name, "ONNX Runtime %s", get_base()->GetVersionString());
    TRY(ORT(CreateEnv(ORT_LOGGING_LEVEL_ERROR, "compare", &runtime->environment)));
    TRY(ORT(DisableTelemetryEvents(runtime->environment)));
    return ORT(CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &runtime->memory));
}
