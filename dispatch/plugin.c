/* Registering a user's kernel. */
#include "core/error.h"
#include "core/options.h"
#include "dispatch/cpu.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plugin_row.h"

#include <pthread.h>
#include <string.h>

enum {
    NAME_BYTES = 64
};

struct plugin {
    struct conv_kernel row;
    convoy_kernel user;
    char name[NAME_BYTES];
};

/* Names appear unquoted in CONVOY_KERNEL, the tuning file and benchmark filters. */
static convoy_status check_name(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (!name || !*name || name[strspn(name, allowed)] != '\0' || strlen(name) >= NAME_BYTES) {
        return FAIL(CONVOY_INVALID, "its name must be 1 to %d letters, digits and underscores",
                    NAME_BYTES - 1);
    }
    return CONVOY_OK;
}

static convoy_status check_functions(const convoy_kernel *user) {
    const bool runs = user->run || user->run_tasks;
    if (!user->packed_bytes || !user->pack || !runs) {
        return FAIL(CONVOY_INVALID, "its %s function is null",
                    runs ? (user->pack ? "packed_bytes" : "pack") : "run");
    }
    if (user->run &&
        (user->run_tasks || user->tasks || user->fuses || user->operations || user->cycles)) {
        return FAIL(CONVOY_INVALID, "with run, it cannot have run_tasks, tasks, fuses, operations "
                                    "or cycles");
    }
    return CONVOY_OK;
}

static convoy_status check_fields(const convoy_kernel *user, enum isa *isa) {
    TRY(check_name(user->name));
    TRY(check_functions(user));
    if (!(user->error_bound >= 0 && user->error_bound <= WINOGRAD_ERROR_BOUND)) {
        return FAIL(CONVOY_INVALID, "its error bound is %g, but convoy promises at most %g",
                    user->error_bound, WINOGRAD_ERROR_BOUND);
    }
    return convoy_read_isa(user->isa ? user->isa : "generic", isa);
}

static bool is_registered(const convoy_kernel *user) {
    const struct conv_kernel *row = convoy_kernel_named(user->name);
    if (!row || row->family != FAMILY_PLUGIN) {
        return false;
    }
    const convoy_kernel *earlier = row->variant;
    return earlier->run == user->run && earlier->run_tasks == user->run_tasks &&
           earlier->pack == user->pack && earlier->context == user->context;
}

/* Static, because kernels outlive any allocator. The spare slot lets the list say it is full. */
static convoy_status add_plugin(const convoy_kernel *user, enum isa isa) {
    static struct plugin plugins[MAX_PLUGIN_KERNELS + 1];
    static size_t count;
    struct plugin *plugin = &plugins[count];
    memcpy(plugin->name, user->name, strlen(user->name) + 1);
    plugin->user = *user;
    plugin->user.name = plugin->name;
    plugin->row = convoy_plugin_row(&plugin->user, isa);
    TRY(convoy_kernel_list_add(&plugin->row));
    count++;
    return CONVOY_OK;
}

convoy_status convoy_kernel_register(const convoy_kernel *kernel) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!kernel) {
        return FAIL(CONVOY_INVALID, "convoy_kernel_register: kernel is null");
    }
    convoy_kernel user;
    TRY(READ_OPTIONS(convoy_kernel, kernel, &user));
    enum isa isa;
    convoy_status status = check_fields(&user, &isa);
    if (status == CONVOY_OK) {
        pthread_mutex_lock(&lock);
        status = is_registered(&user) ? CONVOY_OK : add_plugin(&user, isa);
        pthread_mutex_unlock(&lock);
    }
    if (status != CONVOY_OK) {
        convoy_set_error("kernel \"%s\": %s", user.name ? user.name : "", convoy_last_error());
    }
    return status;
}
