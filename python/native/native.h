/* convoy._native: the public C API, as far as the Python package needs it.
 *
 * It uses CPython's stable ABI and none of NumPy's C API, so one build serves every later release
 * of both. A function that fails returns null or false, with a Python exception set. */
#ifndef CONVOY_PYTHON_NATIVE_H
#define CONVOY_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "convoy/status.h"

#include <stdbool.h>

/* Raises the exception for a failed call into the library, with its message. Leaves one that a
 * callback has already raised. */
bool succeeded(convoy_status status);

/* None for null. A model's names need not be valid UTF-8. */
PyObject *new_text(const char *text);

/* Takes over `item`, which may be null after a failure. If anything fails, drops `*list` too. */
void append_new(PyObject **list, PyObject *item);

/* Takes over `list`, which may be null after a failure. */
PyObject *into_tuple(PyObject *list);

/* The module's functions. _native.pyi has their signatures. */
typedef PyObject *function(PyObject *module, PyObject *arguments);
function read_outline, load_model, reshape_model, list_layers, profile_model;
function create_conv, reshape_conv, conv_kernel;
function find_plan, list_kernels, run_study;
PyObject *run_plan(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

#endif
