/* One setup of the peer, in a study. */
#include "core/error.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "dispatch/kernel_list.h"
#include "study/stage.h"

static const struct study_peer *peer_of(const struct entrant *entrant) {
    return entrant->stage->study->lineup.peer;
}

static convoy_status checked(const struct entrant *entrant, const char *fault) {
    return fault ? FAIL(CONVOY_UNSUPPORTED, "%s: %s", entrant->invitation->name, fault) : CONVOY_OK;
}

/* It has images of its own, since its layout may differ. */
static convoy_status bind(void *context) {
    struct entrant *entrant = context;
    const struct stage *stage = entrant->stage;
    void *buffers[PEER_BUFFER_COUNT] = {[PEER_WEIGHTS] = stage->constants[PACKED_WEIGHTS].data,
                                        [PEER_SCRATCH] = stage->scratch.data};
    for (size_t i = PEER_SCRATCH; i < PEER_BUFFER_COUNT; i++) {
        const size_t bytes = entrant->peer_plan.bytes[i];
        buffers[i] = i == PEER_SCRATCH ? buffers[i] : convoy_allocate_aligned(bytes, 1);
        entrant->tensors[i] = (struct region){buffers[i], bytes};
        if (!buffers[i]) {
            return FAIL_OUT_OF_MEMORY();
        }
    }
    return checked(entrant, peer_of(entrant)->bind(entrant->peer_plan.conv, buffers));
}

static convoy_status pack(void *context) {
    const struct entrant *entrant = context;
    return checked(entrant, peer_of(entrant)->pack(entrant->peer_plan.conv));
}

static convoy_status run(void *context) {
    const struct entrant *entrant = context;
    const float_mode caller = flush_denormals(); /* as convoy's own call does */
    const char *fault = peer_of(entrant)->run(entrant->peer_plan.conv);
    restore_float_mode(caller);
    return checked(entrant, fault);
}

static convoy_status read_output(void *context) {
    const struct entrant *entrant = context;
    return checked(entrant, peer_of(entrant)->read_output(entrant->peer_plan.conv,
                                                          entrant->stage->output.data));
}

static void release(struct entrant *entrant) {
    peer_of(entrant)->destroy(entrant->peer_plan.conv);
    for (size_t i = PEER_INPUT; i < PEER_BUFFER_COUNT; i++) {
        convoy_release(entrant->tensors[i].data);
    }
}

static const struct entrant_kind kind = {
    .bind = bind, .pack = pack, .run = run, .read_output = read_output, .release = release};

/* In floats, the most that any of our kernels may have. In bytes it rounds in its own way, so it
 * may be one step off. Without dot products its sums saturate: its row then just shows how much. */
static double error_bound(const struct stage *stage) {
    if (stage->request.problem.type == ELEMENT_FLOAT32) {
        return WINOGRAD_ERROR_BOUND;
    }
    return convoy_feature_name(stage->study->options.dispatcher->isas) ? 1.0 / UINT8_MAX : 1;
}

convoy_status convoy_plan_peer_entrant(struct entrant *entrant, size_t setup) {
    const struct stage *stage = entrant->stage;
    struct peer_plan *plan = &entrant->peer_plan;
    entrant->kind = &kind;
    const struct quantized_form *form = &stage->request.problem.quantized;
    if (form->rounds_twice || form->has_table || form->wide_weights) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "in int8 it races only without a residual, a rescale, a table or wide weights");
    }
    const char *refusal = peer_of(entrant)->plan(&stage->peer_layer, setup, plan);
    if (refusal) {
        return FAIL(CONVOY_UNSUPPORTED, "%s", refusal);
    }
    entrant->constants[PACKED_WEIGHTS].bytes = plan->bytes[PEER_WEIGHTS];
    entrant->error_bound = error_bound(stage);
    entrant->row.family = peer_of(entrant)->name;
    entrant->row.isa = convoy_isa_name(stage->study->options.dispatcher->isa);
    entrant->row.packed_bytes = plan->bytes[PEER_WEIGHTS] + plan->bytes[PEER_BIAS];
    entrant->row.scratch_bytes = plan->bytes[PEER_SCRATCH];
    return CONVOY_OK;
}
