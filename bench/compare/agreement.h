#ifndef CONVOY_BENCH_COMPARE_AGREEMENT_H
#define CONVOY_BENCH_COMPARE_AGREEMENT_H

#include "convoy/status.h"
#include "core/types.h"

/* A time counts only for the right answer: fails unless every value is within `convoy verify`'s
 * tolerance of the peer's. */
convoy_status check_agreement(const void *ours, const convoy_tensor *peers, const char *peer);

#endif
