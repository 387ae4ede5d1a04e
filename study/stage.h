/* Where a layer's kernels run. Addresses change a kernel's speed by several percent, through the
 * cache sets and pages that they fall in. So all kernels use the same buffers, and each copies its
 * packed weights to the same place at the start of its turn. */
#ifndef CONVOY_STUDY_STAGE_H
#define CONVOY_STUDY_STAGE_H

#include "dispatch/check/check.h"
#include "dispatch/conv.h"
#include "measure/race.h"
#include "study/evict.h"
#include "study/study.h"

enum {
    PACKED_WEIGHTS,
    KERNEL_PLAN, /* a plugin keeps its packed weights here */
    CONSTANT_COUNT,
    MOST_TENSORS = PEER_BUFFER_COUNT
};

struct stage {
    struct study *study;
    const struct listed_layer *layer;
    struct conv_request request;
    struct check_case check; /* the data, and the reference's answer */
    struct peer_layer peer_layer;
    struct peer_bytes peer_bytes;
    struct region constants[CONSTANT_COUNT], scratch, input, residual, output;
    convoy_conv conv; /* of the kernel whose turn it is */
};

/* A kernel, or one setup of the peer. */
struct entrant {
    struct stage *stage;
    const struct invitation *invitation;
    const struct entrant_kind *kind;
    struct region constants[CONSTANT_COUNT]; /* its own copies */
    struct region tensors[MOST_TENSORS];     /* all else that a call reads or writes */
    double error_bound;
    double estimate; /* the rule's, or infinity */
    double first_call_us;
    convoy_study_row row;
    char failure[sizeof((struct check_result *)0)->report]; /* empty while it is right */

    struct conv_plan plan;      /* a kernel's */
    struct peer_plan peer_plan; /* the peer's */
};

/* Each gets a struct entrant. */
struct entrant_kind {
    convoy_work_fn *bind;       /* once the stage has its buffers; sets `tensors` */
    convoy_work_fn *pack;       /* fills the stage's zeroed constants */
    convoy_work_fn *take_stage; /* before a turn; may be null */
    convoy_work_fn *run;
    convoy_work_fn *read_output;              /* into the stage's; may be null */
    void (*release)(struct entrant *entrant); /* may be null */
};

/* These two complete an entrant that has its stage and invitation, down to the sizes of its
 * constants and scratch. A refusal is CONVOY_UNSUPPORTED. */
convoy_status convoy_plan_kernel_entrant(struct entrant *entrant);
convoy_status convoy_plan_peer_entrant(struct entrant *entrant, size_t setup);

/* Draws the data. The stage has its study and its layer. Close it even after a failure. */
convoy_status convoy_open_stage(struct stage *stage);
void convoy_close_stage(struct stage *stage);

/* Allocates buffers that suit all the entrants. */
convoy_status convoy_furnish_stage(struct stage *stage, const struct entrant *entrants,
                                   size_t count);

/* Runs once and compares with the reference. A wrong result only sets `failure`. */
convoy_status convoy_check_entrant(struct entrant *entrant);

/* Packs, and then checks. */
convoy_status convoy_audition(struct entrant *entrant);

struct contestant convoy_as_contestant(struct entrant *entrant);

void convoy_release_entrant(struct entrant *entrant);

#endif
