/* What one dispatcher remembers: the tuning file's choices, and those it has measured since. */
#ifndef CONVOY_DISPATCH_TUNING_STORE_H
#define CONVOY_DISPATCH_TUNING_STORE_H

#include "dispatch/choice/forcing.h"
#include "dispatch/cpu.h"
#include "dispatch/log.h"
#include "dispatch/problem.h"
#include "dispatch/tuning/table.h"

/* Zeroed, it remembers without a file. */
struct tuning_store {
    char *path;
    bool unwritable;                   /* and the warning has been given */
    char machine[CPU_NAME_BYTES + 16]; /* how keys start; worked out on first use */
    char plugins[16];                  /* how they end, with `plugin_count` plugins registered */
    size_t plugin_count;
    struct tuning_table table;
};

/* `may_write` lets it repair a damaged file. Release the store even after a failure. */
convoy_status convoy_store_open(struct tuning_store *store, const char *path, bool may_write,
                                const struct log *log);
void convoy_store_release(struct tuning_store *store);

/* Everything that a choice depends on. `among` is the kernels that competed. */
void convoy_store_key(struct tuning_store *store, isa_set isas, const struct conv_request *request,
                      bool cold_weights, struct selection among, char key[TUNING_LINE_BYTES]);

convoy_status convoy_store_remember(struct tuning_store *store, const char *key, const char *kernel,
                                    const struct log *log);

#endif
