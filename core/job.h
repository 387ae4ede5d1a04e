/* A job is one operation, cut into tasks that threads can share. Every convolution and every step
 * of a model runs as one. */
#ifndef CONVOY_CORE_JOB_H
#define CONVOY_CORE_JOB_H

#include "convoy/dispatcher.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_JOB_INPUTS = 5,
    MAX_THREADS = 1024
};

/* The threads that run jobs: OpenMP's, or a pool of the caller's own. */
struct team {
    convoy_parallel_for_fn *parallel_for; /* may be null if no job wants more than one thread */
    void *context;
    /* If not zero, every loop has this many indices, however few the job has work for. */
    size_t fixed_size;
};

/* The buffers of one run. Each kind of job says what its inputs are; the rest are null. */
struct operands {
    const void *inputs[MAX_JOB_INPUTS];
    void *output;
    void *scratch;           /* starts on a cache line, and arrives holding anything */
    const struct team *team; /* may be null if the job wants one thread */
};

/* Does the tasks from `first` up to `end`, with a scratch of its own. Tasks are independent, so how
 * they are shared out never changes a result. `plan` holds all that was decided beforehand. */
typedef void task_fn(const void *plan, const struct operands *operands, size_t first, size_t end);

struct job {
    task_fn *run;
    const void *plan;
    size_t tasks;
    size_t threads;       /* from 1 to `tasks` */
    size_t scratch_bytes; /* for each thread: whole cache lines */
};

static inline size_t job_scratch_bytes(const struct job *job) {
    return job->threads * job->scratch_bytes;
}

/* Gives each of the job's threads an even share of the tasks, and returns when all are done. Each
 * share runs in the caller's floating-point mode. */
void convoy_share_job(const struct job *job, const struct operands *operands);

/* The scratch holds job_scratch_bytes. */
static inline void run_job(const struct job *job, const struct operands *operands) {
    if (job->threads > 1) {
        convoy_share_job(job, operands);
    } else {
        job->run(job->plan, operands, 0, job->tasks);
    }
}

/* Starting and joining threads, and moving data between their caches, costs about this much. */
#define THREAD_START_CYCLES 4000.0

/* How many of `allowed` threads work of this many cycles pays for. Each must get several times what
 * it costs to start. */
static inline size_t threads_worth_starting(double cycles, size_t allowed) {
    const double worthwhile = cycles / (4 * THREAD_START_CYCLES);
    if (worthwhile >= (double)allowed) {
        return allowed;
    }
    return worthwhile > 1 ? (size_t)worthwhile : 1;
}

#endif
