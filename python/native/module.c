/* The module itself, and what all its functions share. */
#include "python/native/native.h"

#include "convoy/kernel.h"
#include "python/native/plan.h"

#include <string.h>

static PyObject *unsupported_error;

PyObject *new_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

static PyObject *exception_for(convoy_status status) {
    switch (status) {
    case CONVOY_INVALID:
        return PyExc_ValueError;
    case CONVOY_UNSUPPORTED:
        return unsupported_error;
    case CONVOY_OUT_OF_MEMORY:
        return PyExc_MemoryError;
    case CONVOY_IO_ERROR:
        return PyExc_OSError;
    default:
        return PyExc_RuntimeError;
    }
}

bool succeeded(convoy_status status) {
    if (status != CONVOY_OK && !PyErr_Occurred()) {
        PyErr_Format(exception_for(status), "%s", convoy_last_error());
    }
    return status == CONVOY_OK;
}

void append_new(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

PyObject *into_tuple(PyObject *list) {
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

static PyObject *load_plugin(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path) || !succeeded(convoy_plugin_load(path))) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"run", (PyCFunction)(void (*)(void))run_plan, METH_FASTCALL, NULL},
    {"find", find_plan, METH_VARARGS, NULL},
    {"read_outline", read_outline, METH_VARARGS, NULL},
    {"load_model", load_model, METH_VARARGS, NULL},
    {"reshape_model", reshape_model, METH_VARARGS, NULL},
    {"list_layers", list_layers, METH_VARARGS, NULL},
    {"profile_model", profile_model, METH_VARARGS, NULL},
    {"create_conv", create_conv, METH_VARARGS, NULL},
    {"reshape_conv", reshape_conv, METH_VARARGS, NULL},
    {"conv_kernel", conv_kernel, METH_VARARGS, NULL},
    {"list_kernels", list_kernels, METH_VARARGS, NULL},
    {"load_plugin", load_plugin, METH_VARARGS, NULL},
    {"run_study", run_study, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "convoy._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    unsupported_error = PyErr_NewExceptionWithDoc(
        "convoy.UnsupportedError", "The input is valid, but convoy or this CPU cannot run it.",
        PyExc_NotImplementedError, NULL);
    PyObject *module = unsupported_error ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "UnsupportedError", unsupported_error) < 0 ||
                   PyModule_AddStringConstant(module, "version", CONVOY_VERSION_TEXT) < 0 ||
                   !prepare_arrays() || !add_plan_type(module))) {
        Py_CLEAR(module);
    }
    return module;
}
