/* What a standalone model needs besides its kernels. It is copied as they are, and in no library.
 */
#include "core/float_mode.h"
#include "core/job.h"
#include "core/memory.h"

/* Returns the arena. */
char *convoy_begin_run(void *scratch, uint64_t *callers_mode) {
    *callers_mode = flush_denormals();
    return align_to_cache_line(scratch);
}

void convoy_end_run(uint64_t callers_mode) {
    restore_float_mode((float_mode)callers_mode);
}

/* There is one thread. */
void convoy_share_job(const struct job *job, const struct operands *operands) {
    job->run(job->plan, operands, 0, job->tasks);
}
