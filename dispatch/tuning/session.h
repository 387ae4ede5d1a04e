/* What the tuner keeps while one model's convolutions are being created. */
#ifndef CONVOY_DISPATCH_TUNING_SESSION_H
#define CONVOY_DISPATCH_TUNING_SESSION_H

#include "dispatch/choice/choice.h"
#include "dispatch/tuning/stand_in.h"
#include "dispatch/tuning/workload.h"

/* Starts zeroed. Whoever creates the convolutions fills in the workload, and makes the session the
 * dispatcher's meanwhile. */
struct tuning_session {
    struct workload workload;
    struct race_buffers buffers;
    struct past_race *races;
};

/* Keeps the candidates' times under a key of the tuning file, for identical layers to reuse. */
convoy_status convoy_session_keep(struct tuning_session *session, const char *key,
                                  const struct choice *choice);

/* Copies them back, to a `choice` with room for every kernel. False if there was no such race. */
bool convoy_session_recall(const struct tuning_session *session, const char *key,
                           struct choice *choice);

void convoy_session_release(struct tuning_session *session);

#endif
