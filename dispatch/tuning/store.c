#include "dispatch/tuning/store.h"

#include "core/error.h"
#include "core/memory.h"
#include "dispatch/kernel_list.h"
#include "dispatch/tuning/file.h"
#include "dispatch/tuning/fingerprint.h"

#include <string.h>

static const char *machine(struct tuning_store *store) {
    if (!store->machine[0]) {
        char cpu[CPU_NAME_BYTES];
        for (char *next = convoy_cpu_name(cpu); *next; next++) {
            if (*next <= ' ' || *next > '~' || *next == '#') {
                *next = '_';
            }
        }
        snprintf(store->machine, sizeof store->machine, "%s %08x", cpu,
                 (unsigned)convoy_builtin_fingerprint());
    }
    return store->machine;
}

static const char *plugins(struct tuning_store *store) {
    const size_t count = convoy_kernel_count() - convoy_builtin_kernel_count;
    if (count != store->plugin_count) {
        snprintf(store->plugins, sizeof store->plugins, "+%08x",
                 (unsigned)convoy_plugin_fingerprint());
        store->plugin_count = count;
    }
    return store->plugins;
}

static bool is_foreign(struct tuning_store *store) {
    for (size_t i = 0; i < store->table.count; i++) {
        if (strncmp(store->table.entries[i].key, machine(store), strlen(machine(store))) == 0) {
            return false;
        }
    }
    return store->table.count > 0;
}

static convoy_status save(struct tuning_store *store, const char *key, const char *kernel,
                          const struct log *log) {
    if (!store->path || store->unwritable) {
        return CONVOY_OK;
    }
    bool saved;
    TRY(convoy_tuning_file_update(store->path, log, key, kernel, &saved));
    store->unwritable = !saved;
    return CONVOY_OK;
}

convoy_status convoy_store_open(struct tuning_store *store, const char *path, bool may_write,
                                const struct log *log) {
    store->path = convoy_copy_text(path);
    if (!store->path) {
        return FAIL_OUT_OF_MEMORY();
    }
    bool damaged;
    TRY(convoy_tuning_file_read(path, log, &store->table, &damaged));
    if (is_foreign(store)) {
        convoy_log(log, CONVOY_LOG_WARNING,
                   "ignoring the tuning file %s: it is from another CPU or release of convoy",
                   path);
    }
    return damaged && may_write ? save(store, NULL, NULL, log) : CONVOY_OK;
}

void convoy_store_release(struct tuning_store *store) {
    convoy_release(store->path);
    convoy_table_release(&store->table);
}

void convoy_store_key(struct tuning_store *store, isa_set isas, const struct conv_request *request,
                      bool cold_weights, struct selection among, char key[TUNING_LINE_BYTES]) {
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    char fusion[FUSION_TEXT_BYTES];
    const enum isa isa = convoy_best_isa(isas);
    /* A target may do without a feature that this CPU has. Only 8-bit kernels use those. */
    const bool limited = request->problem.type == ELEMENT_INT8 &&
                         isas != (convoy_cpu_isas() & convoy_isas_up_to(isa));
    snprintf(key, TUNING_LINE_BYTES, "%s %s %zu %s %s%s %s%s%s%s%s", machine(store),
             convoy_isa_name(isa), request->problem.threads,
             convoy_conv_shape_format(&request->problem.shape, shape),
             convoy_fusion_text(request, fusion), cold_weights ? "+cold" : "",
             convoy_selection_name(among), among.exact_only ? "+exact" : "", limited ? "+for-" : "",
             limited ? convoy_target_name(isas) : "", plugins(store));
}

convoy_status convoy_store_remember(struct tuning_store *store, const char *key, const char *kernel,
                                    const struct log *log) {
    TRY(convoy_table_put(&store->table, key, kernel));
    return save(store, key, kernel, log);
}
