/* A study, with a dict for each row. */
#include "python/native/arrays.h"
#include "python/native/dispatcher.h"

#include "convoy/study.h"

#include <math.h>

struct study {
    PyThreadState *thread;
    PyObject *rows;
    PyObject *poll; /* called between steps; it raises to stop the study */
};

static PyObject *field_value(const convoy_study_field *field, const convoy_study_row *row) {
    const void *value = (const char *)row + field->offset;
    if (field->type == CONVOY_FIELD_TEXT) {
        return new_text(*(const char *const *)value);
    }
    if (field->type == CONVOY_FIELD_COUNT) {
        return PyLong_FromSize_t(*(const size_t *)value);
    }
    const double number = *(const double *)value;
    return isfinite(number) ? PyFloat_FromDouble(number) : Py_NewRef(Py_None);
}

static PyObject *describe_row(const convoy_study_row *row) {
    PyObject *dict = PyDict_New();
    const convoy_study_field *field;
    for (size_t i = 0; dict && (field = convoy_study_field_at(i)); i++) {
        PyObject *value = field_value(field, row);
        if (!value || PyDict_SetItemString(dict, field->name, value) < 0) {
            Py_CLEAR(dict);
        }
        Py_XDECREF(value);
    }
    return dict;
}

static convoy_status add_row(void *context, const convoy_study_row *row) {
    struct study *study = context;
    PyEval_RestoreThread(study->thread);
    append_new(&study->rows, describe_row(row));
    study->thread = PyEval_SaveThread();
    return study->rows ? CONVOY_OK : CONVOY_OUT_OF_MEMORY;
}

static convoy_status on_progress(void *context, double done) {
    (void)done;
    struct study *study = context;
    PyEval_RestoreThread(study->thread);
    PyObject *result = PyObject_CallNoArgs(study->poll);
    const convoy_status status = result ? CONVOY_OK : CONVOY_INVALID;
    Py_XDECREF(result);
    study->thread = PyEval_SaveThread();
    return status;
}

/* The texts of a tuple of bytes, which last as long as it does. Free the result with PyMem_Free. */
static const char **borrow_texts(PyObject *tuple, size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    const char **texts = PyMem_Calloc(*count, sizeof *texts);
    if (!texts) {
        PyErr_NoMemory();
    }
    for (size_t i = 0; texts && i < *count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, (Py_ssize_t)i), "y", &texts[i])) {
            PyMem_Free(texts);
            texts = NULL;
        }
    }
    return texts;
}

static PyObject *collect_rows(convoy_study_options options, PyObject *settings, PyObject *poll) {
    struct dispatcher dispatcher;
    struct study study = {.rows = PyList_New(0), .poll = poll};
    if (!study.rows || !open_dispatcher(settings, &dispatcher)) {
        Py_XDECREF(study.rows);
        return NULL;
    }
    options.dispatcher = dispatcher.handle;
    options.row = add_row;
    options.progress = on_progress;
    options.context = &study;
    study.thread = PyEval_SaveThread();
    const convoy_status status = convoy_study(&options);
    PyEval_RestoreThread(study.thread);
    if (!close_dispatcher(&dispatcher, status)) {
        Py_CLEAR(study.rows);
    }
    return study.rows;
}

PyObject *run_study(PyObject *module, PyObject *arguments) {
    (void)module;
    convoy_study_options options = {.size = sizeof options};
    PyObject *layer_tuple, *kernel_tuple, *input_tuple, *settings, *poll;
    int cold;
    if (!PyArg_ParseTuple(arguments, "O!O!O!OzidnO", &PyTuple_Type, &layer_tuple, &PyTuple_Type,
                          &kernel_tuple, &PyTuple_Type, &input_tuple, &settings, &options.baseline,
                          &cold, &options.seconds, &options.rounds, &poll)) {
        return NULL;
    }
    struct arrays inputs = {0};
    const char **layers = borrow_texts(layer_tuple, &options.layer_count);
    const char **kernels = layers ? borrow_texts(kernel_tuple, &options.kernel_count) : NULL;
    PyObject *rows = NULL;
    if (kernels && borrow_tuple(&inputs, input_tuple)) {
        options.layers = layers;
        options.kernels = kernels;
        options.inputs = inputs.tensors;
        options.input_count = inputs.count;
        options.cold = (convoy_study_cold)cold;
        for (size_t i = 0; i < inputs.count; i++) {
            inputs.tensors[i].data = NULL; /* only their shapes count */
        }
        rows = collect_rows(options, settings, poll);
    }
    release_arrays(&inputs);
    PyMem_Free(layers);
    PyMem_Free(kernels);
    return rows;
}
