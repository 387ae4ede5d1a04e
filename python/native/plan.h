/* A plan is a model or a convolution that is ready for one set of input shapes. It never changes,
 * and Python can get one only from this module's functions. */
#ifndef CONVOY_PYTHON_PLAN_H
#define CONVOY_PYTHON_PLAN_H

#include "python/native/arrays.h"
#include "python/native/scratch.h"

struct plan {
    PyObject base;
    convoy_model *model; /* one of these two is null */
    convoy_conv *conv;
    convoy_tensor conv_input;
    size_t conv_dims[4];

    size_t input_count, output_count, scratch_bytes;
    PyObject *names;   /* a tuple, of the inputs' */
    PyObject *outputs; /* a tuple, of the arguments of numpy.empty */
    struct scratch_pool *pool;
};

extern PyTypeObject *plan_type;
bool add_plan_type(PyObject *module);

/* Both take over their first argument, even if they fail. `relative` is null, or a plan whose
 * scratch the new one shares. */
PyObject *new_model_plan(convoy_model *model, const struct plan *relative);
PyObject *new_conv_plan(convoy_conv *conv, const size_t input_dims[4], const size_t output_dims[4],
                        const struct plan *relative);

/* Converters for PyArg_ParseTuple, to a `const struct plan *` of that kind. */
int as_model_plan(PyObject *object, void *plan);
int as_conv_plan(PyObject *object, void *plan);

const convoy_tensor *plan_input(const struct plan *plan, size_t index);

/* Whether the arrays have the plan's types and shapes, and the values of any fixed input. */
bool plan_takes(const struct plan *plan, const struct arrays *inputs);

/* Something to do with a plan's buffers. It starts and ends without the GIL. */
typedef convoy_status plan_work_fn(const struct plan *plan, const void *const *inputs,
                                   void *const *outputs, void *scratch, void *context);

/* Makes the outputs and finds scratch for inputs that the plan takes. Returns the list of outputs.
 * `*thread` holds the thread's state meanwhile. */
PyObject *with_buffers(const struct plan *plan, const struct arrays *inputs, plan_work_fn *work,
                       void *context, PyThreadState **thread);

#endif
