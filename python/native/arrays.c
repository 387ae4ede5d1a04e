#include "python/native/arrays.h"

#include <stdint.h>
#include <string.h>

static const struct element {
    convoy_type type;
    const char *dtype;
    const char *codes; /* in a buffer's format; an `l` has either of two sizes */
    Py_ssize_t bytes;
} elements[] = {
    {CONVOY_FLOAT32, "float32", "f", 4}, {CONVOY_INT64, "int64", "lq", 8},
    {CONVOY_INT32, "int32", "il", 4},    {CONVOY_UINT8, "uint8", "B", 1},
    {CONVOY_INT8, "int8", "b", 1},       {CONVOY_BOOL, "bool", "?", 1},
    {CONVOY_FLOAT16, "float16", "e", 2},
};
#define ELEMENTS_END (elements + sizeof elements / sizeof *elements)

static PyObject *numpy_empty, *numpy_dtype;

bool prepare_arrays(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    numpy_empty = numpy ? PyObject_GetAttrString(numpy, "empty") : NULL;
    numpy_dtype = numpy_empty ? PyObject_GetAttrString(numpy, "dtype") : NULL;
    Py_XDECREF(numpy);
    return numpy_dtype != NULL;
}

static const struct element *element_of_type(convoy_type type) {
    for (const struct element *element = elements; element < ELEMENTS_END; element++) {
        if (element->type == type) {
            return element;
        }
    }
    return NULL;
}

static const struct element *element_of_view(const Py_buffer *view) {
    const char *code = view->format ? view->format : "B";
    if (*code == '@' || *code == '=' || *code == (PY_LITTLE_ENDIAN ? '<' : '>')) {
        code++;
    }
    for (const struct element *element = elements; element < ELEMENTS_END; element++) {
        if (element->bytes == view->itemsize && code[0] && !code[1] &&
            strchr(element->codes, code[0])) {
            return element;
        }
    }
    return NULL;
}

size_t tensor_bytes(const convoy_tensor *tensor) {
    size_t bytes = (size_t)element_of_type(tensor->type)->bytes;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        bytes *= tensor->dims[axis];
    }
    return bytes;
}

bool open_arrays(struct arrays *arrays, size_t capacity) {
    const size_t each = sizeof(Py_buffer) + sizeof(convoy_tensor) + sizeof(void *);
    *arrays = (struct arrays){.views = PyMem_Malloc(capacity * each)};
    if (!arrays->views) {
        PyErr_NoMemory();
        return false;
    }
    arrays->tensors = (convoy_tensor *)(arrays->views + capacity);
    arrays->data = (void **)(arrays->tensors + capacity);
    return true;
}

void release_arrays(struct arrays *arrays) {
    for (size_t i = 0; i < arrays->count; i++) {
        PyBuffer_Release(&arrays->views[i]);
    }
    PyMem_Free(arrays->views);
}

static bool read_view(const Py_buffer *view, convoy_tensor *tensor) {
    const struct element *element = element_of_view(view);
    if (!element || (view->ndim && !view->shape) || !PyBuffer_IsContiguous(view, 'C') ||
        (view->len && (uintptr_t)view->buf % (size_t)element->bytes)) {
        return false;
    }
    *tensor = (convoy_tensor){.type = element->type,
                              .rank = (size_t)view->ndim,
                              .dims = (const size_t *)view->shape,
                              .data = view->buf};
    return tensor_bytes(tensor) == (size_t)view->len;
}

bool borrow_array(struct arrays *arrays, PyObject *object) {
    Py_buffer *view = &arrays->views[arrays->count];
    if (!PyObject_CheckBuffer(object)) {
        return false;
    }
    if (PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) < 0) {
        if (PyErr_ExceptionMatches(PyExc_Exception)) {
            PyErr_Clear();
        }
        return false;
    }
    if (!read_view(view, &arrays->tensors[arrays->count])) {
        PyBuffer_Release(view);
        return false;
    }
    arrays->data[arrays->count++] = view->buf;
    return true;
}

bool borrow_tuple(struct arrays *arrays, PyObject *tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    *arrays = (struct arrays){0};
    if (count < 0 || !open_arrays(arrays, (size_t)count)) {
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!borrow_array(arrays, PyTuple_GetItem(tuple, i))) {
            if (!PyErr_Occurred()) {
                PyErr_SetString(PyExc_TypeError, "expected a dense, aligned array of a known type");
            }
            return false;
        }
    }
    return true;
}

PyObject *new_array_arguments(const convoy_tensor *tensor) {
    const struct element *element = element_of_type(tensor->type);
    if (!element) {
        return PyErr_Format(PyExc_TypeError, "\"%s\" has ONNX's type %d, which has no dtype here",
                            tensor->name, (int)tensor->type);
    }
    PyObject *dims = PyList_New(0);
    for (size_t axis = 0; dims && axis < tensor->rank; axis++) {
        append_new(&dims, PyLong_FromSize_t(tensor->dims[axis]));
    }
    PyObject *shape = into_tuple(dims);
    return shape
               ? Py_BuildValue("NN", shape, PyObject_CallFunction(numpy_dtype, "s", element->dtype))
               : NULL;
}

PyObject *new_array(struct arrays *arrays, PyObject *arguments) {
    Py_buffer *view = &arrays->views[arrays->count];
    PyObject *array = PyObject_CallObject(numpy_empty, arguments);
    if (!array || PyObject_GetBuffer(array, view, PyBUF_WRITABLE) < 0) {
        Py_XDECREF(array);
        return NULL;
    }
    arrays->data[arrays->count++] = view->buf;
    return array;
}
