/* Python's arrays as convoy's tensors, through the buffer protocol. */
#ifndef CONVOY_PYTHON_ARRAYS_H
#define CONVOY_PYTHON_ARRAYS_H

#include "python/native/native.h"

#include "convoy/model.h"

/* Borrowed arrays, whose memory stays in place until they are released. */
struct arrays {
    size_t count;
    Py_buffer *views;
    convoy_tensor *tensors; /* without names */
    void **data;
};

/* Finds NumPy. Call it before the rest. */
bool prepare_arrays(void);

/* Makes room for `capacity` arrays. Release them even after a failure. */
bool open_arrays(struct arrays *arrays, size_t capacity);
void release_arrays(struct arrays *arrays);

/* Adds `object` if convoy can read it in place: dense, aligned, and of one of its types. If not,
 * returns false with no exception, unless one such as KeyboardInterrupt came up meanwhile. */
bool borrow_array(struct arrays *arrays, PyObject *object);

/* Opens `arrays` on a tuple of them. Here one that cannot be read in place is a TypeError. */
bool borrow_tuple(struct arrays *arrays, PyObject *tuple);

/* The arguments of numpy.empty for such a tensor: (shape, dtype). */
PyObject *new_array_arguments(const convoy_tensor *tensor);

/* Makes an uninitialised array from those, and adds its `data` alone to `arrays`. */
PyObject *new_array(struct arrays *arrays, PyObject *arguments);

size_t tensor_bytes(const convoy_tensor *tensor);

#endif
