#include "core/job.h"

#include "core/float_mode.h"
#include "core/size.h"

struct shared_job {
    const struct job *job;
    const struct operands *operands;
    float_mode mode;
};

static size_t first_task(const struct job *job, size_t share) {
    return job->tasks / job->threads * share + size_min(share, job->tasks % job->threads);
}

static void run_share(void *context, size_t share) {
    const struct shared_job *shared = context;
    const struct job *job = shared->job;
    if (share >= job->threads) {
        return;
    }
    struct operands own = *shared->operands;
    if (job->scratch_bytes > 0) {
        own.scratch = (char *)own.scratch + share * job->scratch_bytes;
    }
    const float_mode workers_mode = read_float_mode();
    write_float_mode(shared->mode);
    job->run(job->plan, &own, first_task(job, share), first_task(job, share + 1));
    write_float_mode(workers_mode);
}

void convoy_share_job(const struct job *job, const struct operands *operands) {
    const struct team *team = operands->team;
    struct shared_job shared = {job, operands, read_float_mode()};
    team->parallel_for(team->context, size_max(team->fixed_size, job->threads), run_share, &shared);
}
