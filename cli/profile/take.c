/* The library times the layers and the FMA peak. This adds the memory's limits. */
#include "cli/profile/profile.h"
#include "core/error.h"
#include "dispatch/conv.h"
#include "frame/report.h"
#include "frame/tensor.h"

static convoy_status before_round(void *context, size_t round, size_t rounds) {
    (void)context;
    show_progress("Profiling", round, rounds);
    return CONVOY_OK;
}

convoy_status take_profile(struct profile *profile, size_t rounds) {
    const convoy_profile_options options = {.size = sizeof options,
                                            .clock = profile->clock,
                                            .rounds = rounds,
                                            .progress = before_round};
    const struct model_call call = call_of(profile->runner);
    const convoy_status status = convoy_model_profile(call.model, call.inputs, call.outputs,
                                                      call.scratch, &options, &profile->times);
    clear_progress();
    TRY(status);
    profile->peak_gflops = profile->times->core_peak_gflops * (double)profile->machine.threads;
    for (size_t i = 0; i < profile->times->layer_count; i++) {
        profile->layer_sum_us += profile->times->layers[i].time.median_us;
    }
    return measure_memory_levels(profile);
}

const char *type_of(const convoy_layer *layer) {
    return tensor_type_name(layer->type == CONVOY_UINT8 ? CONVOY_INT8 : layer->type);
}

const char *shape_of(const convoy_layer *layer, char text[LAYER_TEXT_BYTES]) {
    return layer->conv ? convoy_layer_text(&layer->conv->plan.whole, text) : NULL;
}
