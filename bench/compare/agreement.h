#ifndef CONVOY_BENCH_COMPARE_AGREEMENT_H
#define CONVOY_BENCH_COMPARE_AGREEMENT_H

#include "convoy/status.h"

#include <stddef.h>

/* A time counts only for the right answer: fails unless every value is within `convoy verify`'s
 * tolerance, 1e-5 + 1e-4 x the largest magnitude, of the peer's. */
convoy_status check_agreement(const float *ours, const float *peers, size_t count,
                              const char *peer);

#endif
