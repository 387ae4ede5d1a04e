/* Who was asked to race. */
#ifndef CONVOY_STUDY_LINEUP_H
#define CONVOY_STUDY_LINEUP_H

#include "convoy/study.h"
#include "kernels/kernel.h"
#include "study/peer.h"

struct invitation {
    const char *name;
    const struct conv_kernel *kernel; /* null for the peer */
    size_t peer_setups;               /* the first so many are tried */
    bool invited;
    bool named;           /* so it is worth a warning if it refuses a layer */
    bool may_be_baseline; /* on each layer, the rule picks among these */
};

struct lineup {
    const struct study_peer *peer;  /* may be null */
    struct invitation *invitations; /* one for each kernel, and then the peer's */
    size_t count;
    bool baseline_was_asked; /* so no other may stand in for it */
};

/* Loads any peer, and reads the names. Free `invitations` with convoy_release, even after a
 * failure.
 */
convoy_status convoy_make_lineup(const convoy_study_options *options, struct lineup *lineup);

#endif
