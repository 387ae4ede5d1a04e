/* The sizes of this CPU's caches. */
#ifndef CONVOY_DISPATCH_CACHES_H
#define CONVOY_DISPATCH_CACHES_H

#include "kernels/problem.h"

/* Those of the reference CPU, a Zen 2, for any level that the system does not report. Thread-safe.
 */
struct caches convoy_cpu_caches(void);

/* The same from reported sizes, which may be zero, negative or absurd. */
struct caches convoy_plausible_caches(long first_level, long second_level, long last_level);

#endif
