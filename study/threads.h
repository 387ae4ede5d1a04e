#ifndef CONVOY_STUDY_THREADS_H
#define CONVOY_STUDY_THREADS_H

#include "study/study.h"

/* Warns, once in a study, if its threads are waiting for cores. Each call then lasts a time slice
 * of the system's, whichever kernel runs. */
convoy_status convoy_watch_threads(struct study *study);

#endif
