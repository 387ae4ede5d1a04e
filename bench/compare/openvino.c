/* OpenVINO at its best in fp32: latency mode, static shapes, buffers bound. */
#include "bench/compare/peer.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/tensor.h"

#include <openvino/c/openvino.h>
#include <stdio.h>
#include <string.h>

struct session {
    ov_model_t *model;
    ov_compiled_model_t *compiled;
    ov_infer_request_t *request;
};

static convoy_status checked(ov_status_e status) {
    if (status == OK) {
        return CONVOY_OK;
    }
    const char *message = ov_get_last_err_msg();
    convoy_set_error("%s", message ? message : ov_get_error_info(status));
    ov_free(message);
    return CONVOY_UNSUPPORTED;
}

static convoy_status fix_shape(const struct session *self, const convoy_tensor *input) {
    ov_dimension_t dims[MAX_TENSOR_RANK];
    for (size_t i = 0; i < input->rank; i++) {
        dims[i] = (ov_dimension_t){(int64_t)input->dims[i], (int64_t)input->dims[i]};
    }
    const ov_partial_shape_t shape = {{(int64_t)input->rank, (int64_t)input->rank}, dims};
    return checked(ov_model_reshape_input_by_name(self->model, input->name, shape));
}

static convoy_status compile(struct session *self, const ov_core_t *core) {
    const ov_property_t properties[] = {
        {ov_property_key_hint_performance_mode, "LATENCY"},
        {ov_property_key_hint_inference_precision, "f32"}, /* its default may be bf16 */
        {ov_property_key_inference_num_threads, "1"},
        {ov_property_key_hint_enable_cpu_pinning, "NO"}, /* pinning costs time in every call */
    };
    return checked(ov_core_compile_model_props(core, self->model, "CPU", COUNT_OF(properties),
                                               properties, &self->compiled));
}

static convoy_status bind(const struct session *self, const convoy_tensor *tensor, void *data) {
    static const ov_element_type_e types[] = {
        [CONVOY_FLOAT32] = F32, [CONVOY_INT32] = I32, [CONVOY_INT64] = I64,
        [CONVOY_FLOAT16] = F16, [CONVOY_INT8] = I8,   [CONVOY_UINT8] = U8,
        [CONVOY_BOOL] = BOOLEAN};
    if (tensor_elements(tensor) == 0) {
        return CONVOY_OK; /* OpenVINO may give an empty output another shape */
    }
    int64_t dims[MAX_TENSOR_RANK];
    copy_dims(tensor, dims);
    ov_tensor_t *value;
    TRY(checked(ov_tensor_create_from_host_ptr(
        types[tensor->type], (ov_shape_t){(int64_t)tensor->rank, dims}, data, &value)));
    const ov_status_e status = ov_infer_request_set_tensor(self->request, tensor->name, value);
    ov_tensor_free(value);
    return checked(status);
}

static convoy_status open_session(const struct peer *peer, const struct peer_job *job,
                                  void **session) {
    const convoy_model *model = job->runner->model;
    struct session *self = *session = convoy_allocate(1, sizeof *self);
    if (!self) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(checked(ov_core_read_model(peer->runtime, job->path, NULL, &self->model)));
    for (size_t i = 0; i < convoy_model_input_count(model); i++) {
        TRY(fix_shape(self, convoy_model_input(model, i)));
    }
    TRY(compile(self, peer->runtime));
    TRY(checked(ov_compiled_model_create_infer_request(self->compiled, &self->request)));
    for (size_t i = 0; i < convoy_model_input_count(model); i++) {
        TRY(bind(self, convoy_model_input(model, i), job->runner->inputs[i]));
    }
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        TRY(bind(self, convoy_model_output(model, i), job->outputs[i]));
    }
    return CONVOY_OK;
}

static convoy_status run_session(void *session) {
    const struct session *self = session;
    return checked(ov_infer_request_infer(self->request));
}

static void close_session(void *session) {
    struct session *self = session;
    if (self) {
        ov_infer_request_free(self->request);
        ov_compiled_model_free(self->compiled);
        ov_model_free(self->model);
        convoy_release(self);
    }
}

convoy_status load_openvino(struct peer *peer) {
    ov_core_t *core;
    ov_version_t version;
    TRY(checked(ov_core_create(&core)));
    TRY(checked(ov_get_openvino_version(&version)));
    *peer = (struct peer){
        .runtime = core, .open = open_session, .run = run_session, .close = close_session};
    snprintf(peer->name, sizeof peer->name, "OpenVINO %.*s", (int)strcspn(version.buildNumber, "-"),
             version.buildNumber);
    ov_version_free(&version);
    return CONVOY_OK;
}
