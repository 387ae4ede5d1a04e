/* A dispatcher for one call, so that no two threads ever share one. */
#ifndef CONVOY_PYTHON_DISPATCHER_H
#define CONVOY_PYTHON_DISPATCHER_H

#include "python/native/native.h"

#include "convoy/dispatcher.h"

#include <stdio.h>

struct dispatcher {
    convoy_dispatcher *handle;
    FILE *warnings; /* they come without the GIL, and wait here, each ending in a null byte */
    char *text;
    size_t text_bytes;
};

/* `settings` is a _settings.Settings. After a failure there is nothing to close. */
bool open_dispatcher(PyObject *settings, struct dispatcher *dispatcher);

/* Raises the exception for `status`, or else issues the warnings, which may raise too. */
bool close_dispatcher(struct dispatcher *dispatcher, convoy_status status);

#endif
