/* The dispatcher as the command uses it. */
#ifndef CONVOY_FRAME_DISPATCHER_H
#define CONVOY_FRAME_DISPATCHER_H

#include "convoy/dispatcher.h"
#include "frame/command.h"

#include <limits.h>

/* The usual choice: time a layer on first use, and remember the winner. */
#define MEASURE_ON_FIRST_USE ((convoy_dispatcher_options){.measure = CONVOY_MEASURE_UNKNOWN})

/* For a command that runs a model once, where measuring could never pay. */
#define REMEMBERED_OR_BY_RULE ((convoy_dispatcher_options){.measure = CONVOY_MEASURE_NEVER})

#define PLUGIN_OPTION                                                                              \
    {                                                                                              \
        .name = "plugin", .value = "FILE.so", .repeat = OPTION_REPEATED,                           \
        .help = "load more kernels from a shared object"                                           \
    }

/* Loads each PLUGIN_OPTION, and completes `options`: warnings go to standard error, and the tuning
 * file is tuning_path's. */
convoy_status open_dispatcher(const struct arguments *arguments, convoy_dispatcher_options options,
                              convoy_dispatcher **dispatcher);

/* The same for a target of `convoy compile`. Null is this CPU. */
struct target;
convoy_status open_dispatcher_for(const struct target *target, const struct arguments *arguments,
                                  convoy_dispatcher_options options,
                                  convoy_dispatcher **dispatcher);

/* Where choices are remembered: CONVOY_TUNING, or else a file in the user's cache folder.
 * Null when tuning is off or there is no such folder. */
const char *tuning_path(char buffer[PATH_MAX]);

/* Of a column that can hold any kernel's name. */
int kernel_name_width(void);

#endif
