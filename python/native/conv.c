/* Planning one convolution for an input's shape. */
#include "python/native/dispatcher.h"
#include "python/native/plan.h"

#include "convoy/conv_reshape.h"

struct request {
    convoy_conv_shape shape;
    convoy_conv_options options;
    size_t input_dims[4];
};

/* A converter for PyArg_ParseTuple, from a _conv.Request. The library refuses a negative number,
 * which arrives as a huge one. */
static int as_request(PyObject *tuple, void *result) {
    struct request *request = result;
    convoy_conv_shape *shape = &request->shape;
    size_t *dims = request->input_dims;
    int nhwc;
    if (!PyArg_ParseTuple(tuple, "(nnnn)pn(nn)(nn)(nnnn)(nn)n", &dims[0], &dims[1], &dims[2],
                          &dims[3], &nhwc, &shape->out_channels, &shape->filter_height,
                          &shape->filter_width, &shape->stride_y, &shape->stride_x, &shape->pad_top,
                          &shape->pad_left, &shape->pad_bottom, &shape->pad_right,
                          &shape->dilation_y, &shape->dilation_x, &shape->groups)) {
        return 0;
    }
    shape->batch = dims[0];
    shape->channels = dims[nhwc ? 3 : 1];
    shape->height = dims[nhwc ? 1 : 2];
    shape->width = dims[nhwc ? 2 : 3];
    const convoy_layout layout = nhwc ? CONVOY_NHWC : CONVOY_NCHW;
    request->options = (convoy_conv_options){
        .size = sizeof request->options, .input_layout = layout, .output_layout = layout};
    return 1;
}

static PyObject *plan_for(convoy_conv *conv, const struct request *request,
                          const struct plan *relative) {
    const size_t batch = request->shape.batch, channels = request->shape.out_channels;
    const size_t height = convoy_conv_output_height(conv), width = convoy_conv_output_width(conv);
    const size_t nhwc[] = {batch, height, width, channels},
                 nchw[] = {batch, channels, height, width};
    return new_conv_plan(conv, request->input_dims,
                         request->options.output_layout == CONVOY_NHWC ? nhwc : nchw, relative);
}

/* The library cannot know how much it may read. The arrays are the weights and the bias. */
static bool parameters_fit(const convoy_conv_shape *shape, const struct arrays *arrays) {
    if (arrays->count != 2 || shape->groups == 0) {
        return false;
    }
    const convoy_tensor *weights = &arrays->tensors[0], *bias = &arrays->tensors[1];
    return weights->type == CONVOY_FLOAT32 && weights->rank == 4 &&
           weights->dims[0] == shape->out_channels &&
           weights->dims[1] == shape->channels / shape->groups &&
           weights->dims[2] == shape->filter_height && weights->dims[3] == shape->filter_width &&
           bias->type == CONVOY_FLOAT32 && bias->rank == 1 && bias->dims[0] == shape->out_channels;
}

static PyObject *create(struct request *request, const struct arrays *parameters,
                        PyObject *settings) {
    if (!parameters_fit(&request->shape, parameters)) {
        return PyErr_Format(PyExc_ValueError, "the weights and the bias do not fit the shape");
    }
    struct dispatcher dispatcher;
    if (!open_dispatcher(settings, &dispatcher)) {
        return NULL;
    }
    request->options.dispatcher = dispatcher.handle;
    convoy_conv *conv;
    PyThreadState *thread = PyEval_SaveThread();
    const convoy_status status = convoy_conv_create(&request->shape, parameters->data[0],
                                                    parameters->data[1], &request->options, &conv);
    PyEval_RestoreThread(thread);
    if (!close_dispatcher(&dispatcher, status)) {
        convoy_conv_destroy(conv);
        return NULL;
    }
    return plan_for(conv, request, NULL);
}

PyObject *create_conv(PyObject *module, PyObject *arguments) {
    (void)module;
    struct request request;
    PyObject *tuple, *settings;
    const char *kernel;
    if (!PyArg_ParseTuple(arguments, "O&O!Oz", as_request, &request, &PyTuple_Type, &tuple,
                          &settings, &kernel)) {
        return NULL;
    }
    request.options.kernel = kernel;
    struct arrays parameters;
    PyObject *plan =
        borrow_tuple(&parameters, tuple) ? create(&request, &parameters, settings) : NULL;
    release_arrays(&parameters);
    return plan;
}

PyObject *reshape_conv(PyObject *module, PyObject *arguments) {
    (void)module;
    const struct plan *plan;
    struct request request;
    convoy_conv *conv;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_conv_plan, &plan, as_request, &request) ||
        !succeeded(convoy_conv_reshape(plan->conv, &request.shape, &request.options, &conv))) {
        return NULL;
    }
    return plan_for(conv, &request, plan);
}

PyObject *conv_kernel(PyObject *module, PyObject *arguments) {
    (void)module;
    const struct plan *plan;
    return PyArg_ParseTuple(arguments, "O&", as_conv_plan, &plan)
               ? new_text(convoy_conv_kernel(plan->conv))
               : NULL;
}
