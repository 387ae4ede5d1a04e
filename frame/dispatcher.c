#include "frame/dispatcher.h"

#include "convoy/kernel.h"
#include "core/error.h"
#include "core/size.h"
#include "core/text.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "frame/files.h"
#include "frame/report.h"

#include <stdlib.h>
#include <string.h>

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *convoy_skip_blanks(value) ? value : NULL;
}

const char *tuning_path(char buffer[PATH_MAX]) {
    const char *chosen = variable("CONVOY_TUNING");
    if (chosen) {
        return convoy_is_word(chosen, "off") ? NULL : chosen;
    }
    const char *cache = variable("XDG_CACHE_HOME");
    const char *home = variable("HOME");
    convoy_status status = CONVOY_INVALID;
    if (cache && cache[0] == '/') { /* the XDG specification says to ignore a relative path */
        status = format_path(buffer, "%s/convoy/tuning.txt", cache);
    } else if (home) {
        status = format_path(buffer, "%s/.cache/convoy/tuning.txt", home);
    }
    return status == CONVOY_OK ? buffer : NULL;
}

static void log_line(void *context, convoy_log_level level, const char *message) {
    (void)context;
    if (level == CONVOY_LOG_WARNING) {
        report_warning("%s", message);
    } else {
        report_notice("%s", message);
    }
}

convoy_status open_dispatcher(const struct arguments *arguments, convoy_dispatcher_options options,
                              convoy_dispatcher **dispatcher) {
    return open_dispatcher_for(NULL, arguments, options, dispatcher);
}

convoy_status open_dispatcher_for(const struct target *target, const struct arguments *arguments,
                                  convoy_dispatcher_options options,
                                  convoy_dispatcher **dispatcher) {
    for (size_t i = 0; option_value_at(arguments, "plugin", i); i++) {
        TRY(convoy_plugin_load(option_value_at(arguments, "plugin", i)));
    }
    char buffer[PATH_MAX];
    options.size = sizeof options;
    options.log = log_line;
    options.default_tuning_file = tuning_path(buffer);
    return convoy_dispatcher_create_for(target, &options, dispatcher);
}

int kernel_name_width(void) {
    size_t width = 0;
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        width = size_max(width, strlen(convoy_kernel_at(i)->name));
    }
    return (int)width;
}
