/* A model's layers and their times, as a dict for each. */
#include "python/native/plan.h"

#include "convoy/model_profile.h"

static PyObject *describe_layer(const convoy_layer *layer) {
    return Py_BuildValue("{sN sN sN sK sK}", "name", new_text(layer->name), "operators",
                         new_text(layer->operators), "kernel", new_text(layer->kernel), "flops",
                         (unsigned long long)layer->flops, "bytes",
                         (unsigned long long)layer->bytes);
}

PyObject *list_layers(PyObject *module, PyObject *arguments) {
    (void)module;
    const struct plan *plan;
    if (!PyArg_ParseTuple(arguments, "O&", as_model_plan, &plan)) {
        return NULL;
    }
    PyObject *rows = PyList_New(0);
    const convoy_layer *layer;
    for (size_t i = 0; rows && (layer = convoy_model_layer(plan->model, i)); i++) {
        if (layer->part == 0) { /* once, however many bands it runs in */
            append_new(&rows, describe_layer(layer->whole ? layer->whole : layer));
        }
    }
    return rows;
}

static PyObject *describe_times(const convoy_layer_profile *row) {
    const convoy_statistics *time = &row->time;
    PyObject *times =
        Py_BuildValue("{sK sd sd sd sd sd}", "executed", (unsigned long long)row->executed,
                      "median_us", time->median_us, "mean_us", time->mean_us, "stddev_us",
                      time->stddev_us, "min_us", time->min_us, "max_us", time->max_us);
    PyObject *layer = times ? describe_layer(row->layer) : NULL;
    if (layer && PyDict_Update(layer, times) < 0) {
        Py_CLEAR(layer);
    }
    Py_XDECREF(times);
    return layer;
}

struct profiling {
    size_t rounds;
    PyThreadState *thread;
    convoy_profile *profile;
};

/* Takes the GIL back for a moment, so that Ctrl-C can stop the profile. */
static convoy_status before_round(void *context, size_t done, size_t total) {
    (void)done;
    (void)total;
    PyThreadState **thread = context;
    PyEval_RestoreThread(*thread);
    const bool raised = PyErr_CheckSignals() < 0;
    *thread = PyEval_SaveThread();
    return raised ? CONVOY_INVALID : CONVOY_OK;
}

static convoy_status take_profile(const struct plan *plan, const void *const *inputs,
                                  void *const *outputs, void *scratch, void *context) {
    struct profiling *profiling = context;
    const convoy_profile_options options = {.size = sizeof options,
                                            .rounds = profiling->rounds,
                                            .progress = before_round,
                                            .context = &profiling->thread};
    return convoy_model_profile(plan->model, inputs, outputs, scratch, &options,
                                &profiling->profile);
}

static PyObject *profile_rows(const struct plan *plan, const struct arrays *inputs, size_t rounds) {
    if (!plan_takes(plan, inputs)) {
        return PyErr_Format(PyExc_ValueError, "the plan is for other inputs");
    }
    struct profiling profiling = {.rounds = rounds};
    PyObject *outputs = with_buffers(plan, inputs, take_profile, &profiling, &profiling.thread);
    PyObject *rows = outputs ? PyList_New(0) : NULL;
    const convoy_layer_profile *row;
    for (size_t i = 0; rows && (row = convoy_profile_layer(profiling.profile, i)); i++) {
        append_new(&rows, describe_times(row));
    }
    convoy_profile_destroy(profiling.profile);
    Py_XDECREF(outputs);
    return rows;
}

PyObject *profile_model(PyObject *module, PyObject *arguments) {
    (void)module;
    const struct plan *plan;
    PyObject *tuple;
    Py_ssize_t rounds;
    if (!PyArg_ParseTuple(arguments, "O&O!n", as_model_plan, &plan, &PyTuple_Type, &tuple,
                          &rounds)) {
        return NULL;
    }
    struct arrays inputs;
    PyObject *rows =
        borrow_tuple(&inputs, tuple) ? profile_rows(plan, &inputs, (size_t)rounds) : NULL;
    release_arrays(&inputs);
    return rows;
}
