#include "python/native/dispatcher.h"

#include "convoy/kernel_info.h"

#include <stdlib.h>
#include <string.h>

static void log_line(void *warnings, convoy_log_level level, const char *message) {
    if (level == CONVOY_LOG_WARNING) {
        fwrite(message, 1, strlen(message) + 1, warnings);
    } else {
        fprintf(stderr, "convoy: %s\n", message);
    }
}

bool open_dispatcher(PyObject *settings, struct dispatcher *dispatcher) {
    convoy_dispatcher_options options = {.size = sizeof options, .log = log_line};
    Py_ssize_t threads;
    int accuracy, measure;
    if (!PyArg_ParseTuple(settings, "nzziyi", &threads, &options.kernel, &options.isa, &accuracy,
                          &options.tuning_file, &measure)) {
        return false;
    }
    *dispatcher = (struct dispatcher){0};
    dispatcher->warnings = open_memstream(&dispatcher->text, &dispatcher->text_bytes);
    if (!dispatcher->warnings) {
        PyErr_NoMemory();
        return false;
    }
    options.threads = (size_t)threads; /* -1 is CONVOY_THREADS_AUTO */
    options.accuracy = (convoy_accuracy)accuracy;
    options.measure = (convoy_measure_mode)measure;
    options.log_context = dispatcher->warnings;
    const convoy_status status = convoy_dispatcher_create(&options, &dispatcher->handle);
    if (status != CONVOY_OK) {
        close_dispatcher(dispatcher, status);
    }
    return status == CONVOY_OK;
}

bool close_dispatcher(struct dispatcher *dispatcher, convoy_status status) {
    bool fine = succeeded(status);
    convoy_dispatcher_destroy(dispatcher->handle);
    fclose(dispatcher->warnings);
    for (size_t at = 0; fine && dispatcher->text && at < dispatcher->text_bytes;
         at += strlen(dispatcher->text + at) + 1) {
        fine = PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", dispatcher->text + at) == 0;
    }
    free(dispatcher->text);
    return fine;
}

PyObject *list_kernels(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *settings;
    struct dispatcher dispatcher;
    if (!PyArg_ParseTuple(arguments, "O", &settings) || !open_dispatcher(settings, &dispatcher)) {
        return NULL;
    }
    PyObject *rows = PyList_New(0);
    convoy_kernel_info info = {.size = sizeof info};
    for (size_t i = 0; rows && convoy_dispatcher_kernel(dispatcher.handle, i, &info); i++) {
        append_new(&rows, Py_BuildValue(
                              "{ss ss ss sO sO sd ss sz}", "name", info.name, "family", info.family,
                              "isa", info.isa, "available", info.available ? Py_True : Py_False,
                              "exact", info.exact ? Py_True : Py_False, "error_bound",
                              info.error_bound, "type", info.type, "feature", info.feature));
    }
    if (!close_dispatcher(&dispatcher, rows ? CONVOY_OK : CONVOY_OUT_OF_MEMORY)) {
        Py_CLEAR(rows);
    }
    return rows;
}
