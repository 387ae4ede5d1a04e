/* Reading models, and planning them for arrays. A model's source is its path, as a str, or its
 * contents, as bytes. */
#include "python/native/dispatcher.h"
#include "python/native/plan.h"

#include "convoy/model_outline.h"

struct source {
    PyObject *owner;
    const char *path; /* null if the model is in memory */
    char *bytes;
    Py_ssize_t size;
};

/* Drop `owner` afterwards, unless this fails. */
static bool open_source(PyObject *given, struct source *source) {
    const bool in_memory = PyBytes_Check(given);
    if (in_memory) {
        source->owner = Py_NewRef(given);
    } else if (!PyUnicode_FSConverter(given, &source->owner)) {
        return false;
    }
    PyBytes_AsStringAndSize(source->owner, &source->bytes, &source->size);
    source->path = in_memory ? NULL : source->bytes;
    return true;
}

static PyObject *declared_shape(const convoy_declared_tensor *tensor) {
    if (!tensor->has_shape) {
        Py_RETURN_NONE;
    }
    PyObject *dims = PyList_New(0);
    for (size_t axis = 0; dims && axis < tensor->rank; axis++) {
        append_new(&dims, tensor->dims[axis] < 0 ? new_text(tensor->symbols[axis])
                                                 : PyLong_FromLongLong(tensor->dims[axis]));
    }
    return into_tuple(dims);
}

static PyObject *list_declared(const convoy_outline *outline,
                               const convoy_declared_tensor *(*tensor_at)(const convoy_outline *,
                                                                          size_t)) {
    PyObject *list = PyList_New(0);
    const convoy_declared_tensor *tensor;
    for (size_t i = 0; list && (tensor = tensor_at(outline, i)); i++) {
        append_new(&list, Py_BuildValue("NsN", new_text(tensor->name), tensor->type_name,
                                        declared_shape(tensor)));
    }
    return list;
}

PyObject *read_outline(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *given;
    struct source source;
    if (!PyArg_ParseTuple(arguments, "O", &given) || !open_source(given, &source)) {
        return NULL;
    }
    convoy_outline *outline;
    PyThreadState *thread = PyEval_SaveThread();
    const convoy_status status =
        source.path ? convoy_outline_read(source.path, &outline)
                    : convoy_outline_read_memory(source.bytes, (size_t)source.size, &outline);
    PyEval_RestoreThread(thread);
    Py_DECREF(source.owner);
    PyObject *inputs = succeeded(status) ? list_declared(outline, convoy_outline_input) : NULL;
    PyObject *both =
        inputs ? Py_BuildValue("NN", inputs, list_declared(outline, convoy_outline_output)) : NULL;
    convoy_outline_destroy(outline);
    return both;
}

static PyObject *load(const struct source *source, PyObject *settings,
                      const struct arrays *inputs) {
    struct dispatcher dispatcher;
    if (!open_dispatcher(settings, &dispatcher)) {
        return NULL;
    }
    const convoy_model_options options = {.size = sizeof options,
                                          .dispatcher = dispatcher.handle,
                                          .inputs = inputs->tensors,
                                          .input_count = inputs->count};
    convoy_model *model;
    PyThreadState *thread = PyEval_SaveThread();
    const convoy_status status =
        source->path
            ? convoy_model_load(source->path, &options, &model)
            : convoy_model_load_memory(source->bytes, (size_t)source->size, &options, &model);
    PyEval_RestoreThread(thread);
    if (!close_dispatcher(&dispatcher, status)) {
        convoy_model_destroy(model);
        return NULL;
    }
    return new_model_plan(model, NULL);
}

PyObject *load_model(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *given, *settings, *tuple;
    struct source source;
    if (!PyArg_ParseTuple(arguments, "OOO!", &given, &settings, &PyTuple_Type, &tuple) ||
        !open_source(given, &source)) {
        return NULL;
    }
    struct arrays inputs;
    PyObject *plan = borrow_tuple(&inputs, tuple) ? load(&source, settings, &inputs) : NULL;
    release_arrays(&inputs);
    Py_DECREF(source.owner);
    return plan;
}

static PyObject *reshape(const struct plan *plan, struct arrays *inputs) {
    for (size_t i = 0; i < inputs->count && i < plan->input_count; i++) {
        inputs->tensors[i].name = plan_input(plan, i)->name;
    }
    convoy_model *model;
    PyThreadState *thread = PyEval_SaveThread();
    const convoy_status status =
        convoy_model_reshape(plan->model, inputs->tensors, inputs->count, &model);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? new_model_plan(model, plan) : NULL;
}

PyObject *reshape_model(PyObject *module, PyObject *arguments) {
    (void)module;
    const struct plan *plan;
    PyObject *tuple;
    if (!PyArg_ParseTuple(arguments, "O&O!", as_model_plan, &plan, &PyTuple_Type, &tuple)) {
        return NULL;
    }
    struct arrays inputs;
    PyObject *reshaped = borrow_tuple(&inputs, tuple) ? reshape(plan, &inputs) : NULL;
    release_arrays(&inputs);
    return reshaped;
}
