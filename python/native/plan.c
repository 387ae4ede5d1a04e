/* Making plans, and what Python sees of them. */
#include "python/native/plan.h"

#include "convoy/model_quantization.h"

#include <string.h>

PyTypeObject *plan_type;

const convoy_tensor *plan_input(const struct plan *plan, size_t index) {
    return plan->model ? convoy_model_input(plan->model, index) : &plan->conv_input;
}

static int as_plan(PyObject *object, bool of_model, const struct plan **plan) {
    *plan = (const struct plan *)object;
    if (Py_IS_TYPE(object, plan_type) && ((*plan)->model != NULL) == of_model) {
        return 1;
    }
    PyErr_Format(PyExc_TypeError, "expected the plan of a %s", of_model ? "model" : "convolution");
    return 0;
}

int as_model_plan(PyObject *object, void *plan) {
    return as_plan(object, true, plan);
}

int as_conv_plan(PyObject *object, void *plan) {
    return as_plan(object, false, plan);
}

static PyObject *input_names(const struct plan *plan) {
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && i < plan->input_count; i++) {
        append_new(&names, new_text(plan_input(plan, i)->name));
    }
    return into_tuple(names);
}

/* Takes over `outputs`, a list that is null after a failure. */
static PyObject *finish_plan(struct plan *plan, PyObject *outputs, const struct plan *relative) {
    plan->outputs = into_tuple(outputs);
    plan->names = plan->outputs ? input_names(plan) : NULL;
    plan->pool = join_pool(relative ? relative->pool : NULL);
    if (plan->names && plan->pool) {
        return &plan->base;
    }
    Py_DECREF(&plan->base);
    return PyErr_Occurred() ? NULL : PyErr_NoMemory();
}

PyObject *new_model_plan(convoy_model *model, const struct plan *relative) {
    struct plan *plan = (struct plan *)PyType_GenericAlloc(plan_type, 0);
    if (!plan) {
        convoy_model_destroy(model);
        return NULL;
    }
    plan->model = model;
    plan->input_count = convoy_model_input_count(model);
    plan->output_count = convoy_model_output_count(model);
    plan->scratch_bytes = convoy_model_scratch_bytes(model);
    PyObject *outputs = PyList_New(0);
    for (size_t i = 0; outputs && i < plan->output_count; i++) {
        append_new(&outputs, new_array_arguments(convoy_model_output(model, i)));
    }
    return finish_plan(plan, outputs, relative);
}

PyObject *new_conv_plan(convoy_conv *conv, const size_t input_dims[4], const size_t output_dims[4],
                        const struct plan *relative) {
    struct plan *plan = (struct plan *)PyType_GenericAlloc(plan_type, 0);
    if (!plan) {
        convoy_conv_destroy(conv);
        return NULL;
    }
    plan->conv = conv;
    plan->input_count = plan->output_count = 1;
    plan->scratch_bytes = convoy_conv_scratch_bytes(conv);
    memcpy(plan->conv_dims, input_dims, sizeof plan->conv_dims);
    plan->conv_input = (convoy_tensor){"input", CONVOY_FLOAT32, 4, plan->conv_dims, NULL};
    const convoy_tensor output = {"output", CONVOY_FLOAT32, 4, output_dims, NULL};
    return finish_plan(plan, Py_BuildValue("[N]", new_array_arguments(&output)), relative);
}

static void destroy_plan(PyObject *self) {
    struct plan *plan = (struct plan *)self;
    convoy_model_destroy(plan->model);
    convoy_conv_destroy(plan->conv);
    leave_pool(plan->pool);
    Py_XDECREF(plan->names);
    Py_XDECREF(plan->outputs);
    PyObject_Free(self);
    Py_DECREF((PyObject *)plan_type);
}

/* Each is ((shape, dtype), the bytes of a fixed input or else None). */
static PyObject *get_inputs(PyObject *self, void *unused) {
    (void)unused;
    const struct plan *plan = (struct plan *)self;
    PyObject *inputs = PyList_New(0);
    for (size_t i = 0; inputs && i < plan->input_count; i++) {
        const convoy_tensor *input = plan_input(plan, i);
        PyObject *kind = new_array_arguments(input);
        append_new(&inputs, kind ? Py_BuildValue("Ny#", kind, (const char *)input->data,
                                                 (Py_ssize_t)tensor_bytes(input))
                                 : NULL);
    }
    return inputs;
}

static PyObject *get_outputs(PyObject *self, void *unused) {
    (void)unused;
    return Py_NewRef(((struct plan *)self)->outputs);
}

/* The inputs' and then the outputs'. Each is (type, scale, zero point), or None. */
static PyObject *get_quantizations(PyObject *self, void *unused) {
    (void)unused;
    const struct plan *plan = (struct plan *)self;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && plan->model && i < plan->input_count + plan->output_count; i++) {
        const convoy_tensor_quantization *found =
            i < plan->input_count
                ? convoy_model_input_quantization(plan->model, i)
                : convoy_model_output_quantization(plan->model, i - plan->input_count);
        append_new(&list, found
                              ? Py_BuildValue("sdi", found->type == CONVOY_INT8 ? "int8" : "uint8",
                                              (double)found->scale, (int)found->zero_point)
                              : Py_NewRef(Py_None));
    }
    return list;
}

bool add_plan_type(PyObject *module) {
    static PyGetSetDef properties[] = {{.name = "inputs", .get = get_inputs},
                                       {.name = "outputs", .get = get_outputs},
                                       {.name = "quantizations", .get = get_quantizations},
                                       {0}};
    PyType_Slot slots[] = {{Py_tp_dealloc, (void *)destroy_plan}, {Py_tp_getset, properties}, {0}};
    PyType_Spec spec = {.name = "convoy._native.Plan",
                        .basicsize = sizeof(struct plan),
                        .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
                        .slots = slots};
    plan_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return plan_type && PyModule_AddType(module, plan_type) == 0;
}
