#include "dispatch/tuning/session.h"

#include "core/error.h"
#include "core/memory.h"
#include "dispatch/tuning/table.h"

#include <string.h>

struct past_race {
    struct past_race *older;
    char key[TUNING_LINE_BYTES];
    size_t count;
    struct timed_kernel candidates[];
};

convoy_status convoy_session_keep(struct tuning_session *session, const char *key,
                                  const struct choice *choice) {
    const size_t bytes = choice->candidate_count * sizeof *choice->candidates;
    struct past_race *race = convoy_allocate(1, sizeof *race + bytes);
    if (!race) {
        return FAIL_OUT_OF_MEMORY();
    }
    race->older = session->races;
    snprintf(race->key, sizeof race->key, "%s", key);
    race->count = choice->candidate_count;
    memcpy(race->candidates, choice->candidates, bytes);
    session->races = race;
    return CONVOY_OK;
}

bool convoy_session_recall(const struct tuning_session *session, const char *key,
                           struct choice *choice) {
    for (const struct past_race *race = session->races; race; race = race->older) {
        if (strcmp(race->key, key) == 0) {
            choice->candidate_count = race->count;
            memcpy(choice->candidates, race->candidates, race->count * sizeof *race->candidates);
            return true;
        }
    }
    return false;
}

void convoy_session_release(struct tuning_session *session) {
    convoy_race_buffers_release(&session->buffers);
    while (session->races) {
        struct past_race *older = session->races->older;
        convoy_release(session->races);
        session->races = older;
    }
}
