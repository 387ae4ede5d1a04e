/* Racing the runner against peers on whole models, once their outputs agree. */
#ifndef CONVOY_BENCH_COMPARE_MODEL_RACE_H
#define CONVOY_BENCH_COMPARE_MODEL_RACE_H

#include "bench/compare/peer.h"
#include "bench/compare/table.h"

enum {
    MAX_PEERS = 8
};

/* Adds to `peers`, and to `count`. */
typedef convoy_status load_peers_fn(const struct arguments *arguments, struct peer peers[MAX_PEERS],
                                    size_t *count);

/* Takes RACE_OPTIONS, and a model for each operand. `description` says who the peers are. */
enum exit_code race_models(const struct arguments *arguments, load_peers_fn *load_peers,
                           const char *description);

#endif
