/* The path of every call: find the plan that takes the arrays as they are, and run it. Anything
 * else gives None, and the Python side converts the arrays, plans for them, or explains. */
#include "python/native/plan.h"

#include <string.h>

static bool is_same_input(const convoy_tensor *planned, const convoy_tensor *given) {
    if (planned->type != given->type || planned->rank != given->rank) {
        return false;
    }
    for (size_t axis = 0; axis < planned->rank; axis++) {
        if (planned->dims[axis] != given->dims[axis]) {
            return false;
        }
    }
    return !planned->data || memcmp(planned->data, given->data, tensor_bytes(given)) == 0;
}

bool plan_takes(const struct plan *plan, const struct arrays *inputs) {
    bool takes = plan->input_count == inputs->count;
    for (size_t i = 0; takes && i < inputs->count; i++) {
        takes = is_same_input(plan_input(plan, i), &inputs->tensors[i]);
    }
    return takes;
}

static struct plan *plan_at(PyObject *plans, Py_ssize_t index) {
    PyObject *item = index < PyList_Size(plans) ? PyList_GetItem(plans, index) : NULL;
    return item && Py_IS_TYPE(item, plan_type) ? (struct plan *)item : NULL;
}

/* No Python code runs here, so other threads cannot change the list meanwhile. */
static void move_to_front(PyObject *plans, Py_ssize_t index) {
    PyObject *moved = Py_NewRef(PyList_GetItem(plans, index));
    for (; index > 0; index--) {
        PyList_SetItem(plans, index, Py_NewRef(PyList_GetItem(plans, index - 1)));
    }
    PyList_SetItem(plans, 0, moved);
}

/* A new reference, or null. Keeps the list in the order of most recent use. */
static struct plan *choose_plan(PyObject *plans, const struct arrays *inputs) {
    struct plan *plan;
    for (Py_ssize_t i = 0; (plan = plan_at(plans, i)); i++) {
        if (plan_takes(plan, inputs)) {
            if (i > 0) {
                move_to_front(plans, i);
            }
            Py_INCREF(&plan->base);
            return plan;
        }
    }
    return NULL;
}

/* `given` is one array, a tuple of them, or a dict by name. */
static bool borrow_inputs(struct arrays *inputs, PyObject *names, PyObject *given) {
    const Py_ssize_t count = PyTuple_Size(names);
    const bool by_name = PyDict_CheckExact(given), in_order = PyTuple_CheckExact(given);
    if (!open_arrays(inputs, (size_t)count)) {
        return false;
    }
    if (!by_name && !in_order) {
        return count == 1 && borrow_array(inputs, given);
    }
    bool borrowed = PyObject_Size(given) == count;
    for (Py_ssize_t i = 0; borrowed && i < count; i++) {
        PyObject *array =
            Py_XNewRef(by_name ? PyDict_GetItemWithError(given, PyTuple_GetItem(names, i))
                               : PyTuple_GetItem(given, i));
        borrowed = array && borrow_array(inputs, array);
        Py_XDECREF(array);
    }
    return borrowed;
}

/* A new reference, or null with or without an exception. Release `inputs` either way. */
static struct plan *match(PyObject *plans, PyObject *given, struct arrays *inputs) {
    *inputs = (struct arrays){0};
    const struct plan *any = plan_at(plans, 0);
    if (!any) {
        return NULL;
    }
    PyObject *names = Py_NewRef(any->names); /* borrowing can run code that drops the plan */
    const bool borrowed = borrow_inputs(inputs, names, given);
    Py_DECREF(names);
    return borrowed ? choose_plan(plans, inputs) : NULL;
}

static PyObject *none_unless_failed(void) {
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyObject *with_buffers(const struct plan *plan, const struct arrays *inputs, plan_work_fn *work,
                       void *context, PyThreadState **thread) {
    struct arrays outputs;
    PyObject *list = open_arrays(&outputs, plan->output_count) ? PyList_New(0) : NULL;
    for (Py_ssize_t i = 0; list && i < (Py_ssize_t)plan->output_count; i++) {
        append_new(&list, new_array(&outputs, PyTuple_GetItem(plan->outputs, i)));
    }
    struct scratch *scratch = list ? take_scratch(plan->pool, plan->scratch_bytes) : NULL;
    if (scratch) {
        *thread = PyEval_SaveThread();
        const convoy_status status =
            work(plan, (const void *const *)inputs->data, outputs.data, scratch->data, context);
        PyEval_RestoreThread(*thread);
        return_scratch(plan->pool, scratch);
        if (!succeeded(status)) {
            Py_CLEAR(list);
        }
    } else if (list) {
        Py_CLEAR(list);
        PyErr_Format(PyExc_MemoryError, "no memory for %zu bytes of scratch", plan->scratch_bytes);
    }
    release_arrays(&outputs);
    return list;
}

static convoy_status run_once(const struct plan *plan, const void *const *inputs,
                              void *const *outputs, void *scratch, void *context) {
    (void)context;
    return plan->model ? convoy_model_run(plan->model, inputs, outputs, scratch)
                       : convoy_conv_run(plan->conv, inputs[0], outputs[0], scratch);
}

PyObject *run_plan(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    if (count != 2 || !PyList_CheckExact(arguments[0])) {
        return PyErr_Format(PyExc_TypeError, "expected a list of plans, and the inputs");
    }
    struct arrays inputs;
    PyThreadState *thread;
    struct plan *plan = match(arguments[0], arguments[1], &inputs);
    PyObject *result =
        plan ? with_buffers(plan, &inputs, run_once, NULL, &thread) : none_unless_failed();
    Py_XDECREF((PyObject *)plan);
    release_arrays(&inputs);
    return result;
}

PyObject *find_plan(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *plans, *given;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyList_Type, &plans, &given)) {
        return NULL;
    }
    struct arrays inputs;
    struct plan *plan = match(plans, given, &inputs);
    release_arrays(&inputs);
    return plan ? &plan->base : none_unless_failed();
}
