#include "study/stage.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "measure/median.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_PACKINGS = 7
};

#define PACKING_US 10000.0 /* packing is timed as often as fits in this */

convoy_status convoy_open_stage(struct stage *stage) {
    const struct conv_description *description = &stage->layer->description;
    const convoy_dispatcher *dispatcher = stage->study->options.dispatcher;
    const struct conv_problem *problem = &stage->request.problem;
    TRY(convoy_described_request(description, &stage->request));
    stage->request.problem.threads = dispatcher->threads;
    stage->request.team = dispatcher->team;
    TRY(problem->type == ELEMENT_INT8
            ? convoy_byte_case_prepare(&stage->request, 0, false, &stage->check)
            : convoy_float_case_prepare(&stage->request, 0, &stage->check));

    const struct conv_operands *data = &stage->check.random.operands;
    stage->peer_layer = (struct peer_layer){.shape = problem->shape,
                                            .fusion = description->fusion,
                                            .out_height = problem->out_height,
                                            .out_width = problem->out_width,
                                            .input = data->input,
                                            .weights = data->weights,
                                            .bias = data->bias,
                                            .residual = data->residual};
    stage->peer_layer.fusion.activation_alpha = problem->epilogue.activation.alpha;
    stage->peer_layer.fusion.activation_beta = problem->epilogue.activation.beta;
    stage->peer_layer.fusion.activation_slopes = data->slopes;
    if (data->quantization) {
        stage->peer_bytes =
            (struct peer_bytes){data->input, data->weights, data->bias, data->quantization->scales};
        stage->peer_layer.bytes = &stage->peer_bytes;
        stage->peer_layer.fusion.clamp = false; /* the bytes' own range does that */
    }
    return CONVOY_OK;
}

void convoy_close_stage(struct stage *stage) {
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        convoy_release(stage->constants[i].data);
    }
    convoy_release(stage->scratch.data);
    convoy_release(stage->input.data);
    convoy_release(stage->residual.data);
    convoy_release(stage->output.data);
    convoy_case_release(&stage->check);
}

/* `contents` may be null. */
static convoy_status allocate_region(struct region *region, size_t bytes, const void *contents) {
    *region = (struct region){convoy_allocate_aligned(bytes, 1), bytes};
    if (!region->data) {
        return FAIL(CONVOY_OUT_OF_MEMORY, "out of memory for a buffer of %zu bytes", bytes);
    }
    if (contents) {
        memcpy(region->data, contents, bytes);
    }
    return CONVOY_OK;
}

convoy_status convoy_furnish_stage(struct stage *stage, const struct entrant *entrants,
                                   size_t count) {
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        size_t most = 0;
        for (const struct entrant *next = entrants; next < entrants + count; next++) {
            most = size_max(most, next->constants[i].bytes);
        }
        TRY(allocate_region(&stage->constants[i], most, NULL));
    }
    size_t scratch_bytes = 0;
    for (const struct entrant *next = entrants; next < entrants + count; next++) {
        scratch_bytes = size_max(scratch_bytes, next->row.scratch_bytes);
    }
    const struct conv_problem *problem = &stage->request.problem;
    const struct conv_operands *data = &stage->check.random.operands;
    const size_t element = element_bytes(problem->type);
    const size_t output_bytes = batch_output_floats(problem) * element;
    TRY(allocate_region(&stage->scratch, scratch_bytes, NULL));
    TRY(allocate_region(&stage->input, batch_input_floats(problem) * element, data->input));
    TRY(allocate_region(&stage->residual, data->residual ? output_bytes : 0, data->residual));
    return allocate_region(&stage->output, output_bytes, NULL);
}

static convoy_status time_once(convoy_work_fn *work, struct entrant *entrant, double *us) {
    const convoy_timing_options options = {.size = sizeof options,
                                           .clock =
                                               entrant->stage->study->options.dispatcher->clock,
                                           .warmup = CONVOY_NO_WARMUP,
                                           .iterations = 1,
                                           .batch = 1};
    convoy_timing timing;
    const convoy_status status = convoy_time(work, entrant, &options, &timing);
    *us = timing.per_call.median_us;
    return status;
}

static convoy_status pack(struct entrant *entrant) {
    const struct region *staged = entrant->stage->constants;
    double samples[MOST_PACKINGS], quickest_us = INFINITY;
    size_t count = 0;
    do {
        for (size_t i = 0; i < CONSTANT_COUNT; i++) {
            memset(staged[i].data, 0, entrant->constants[i].bytes);
        }
        TRY(time_once(entrant->kind->pack, entrant, &samples[count]));
        quickest_us = fmin(quickest_us, samples[count++]);
    } while (count < MOST_PACKINGS && (double)count * quickest_us < PACKING_US);
    entrant->row.pack_us = convoy_median(samples, count);
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        TRY(allocate_region(&entrant->constants[i], entrant->constants[i].bytes, staged[i].data));
    }
    return CONVOY_OK;
}

static convoy_status take_stage(void *context) {
    struct entrant *entrant = context;
    TRY(convoy_study_report(entrant->stage->study));
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        const struct region *own = &entrant->constants[i];
        memcpy(entrant->stage->constants[i].data, own->data, own->bytes);
    }
    return entrant->kind->take_stage ? entrant->kind->take_stage(entrant) : CONVOY_OK;
}

static convoy_status evict(void *context) {
    const struct entrant *entrant = context;
    const struct stage *stage = entrant->stage;
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        TRY(convoy_evict(&(struct region){stage->constants[i].data, entrant->constants[i].bytes},
                         1));
    }
    return stage->study->options.cold == CONVOY_COLD_ALL
               ? convoy_evict(entrant->tensors, MOST_TENSORS)
               : CONVOY_OK;
}

static void compare_with_reference(struct entrant *entrant) {
    const struct stage *stage = entrant->stage;
    const struct check_data *data = &stage->check.random;
    const struct conv_problem *problem = &stage->request.problem;
    const void *output = stage->output.data;
    size_t worst = 0;
    double worst_difference = 0;
    for (size_t i = 0; i < batch_output_floats(problem); i++) {
        const double difference = fabs(output_value(problem, output, i) - data->expected[i]);
        if (!isnan(worst_difference) && !(difference <= worst_difference)) {
            worst = i;
            worst_difference = difference;
        }
    }
    entrant->row.error = worst_difference == 0 ? 0 : worst_difference / data->largest;
    if (!(entrant->row.error <= entrant->error_bound)) {
        snprintf(entrant->failure, sizeof entrant->failure,
                 "output %zu is %.9g, expected %.9g (error %.2g, bound %.2g)", worst,
                 output_value(problem, output, worst), data->expected[worst], entrant->row.error,
                 entrant->error_bound);
    }
}

convoy_status convoy_check_entrant(struct entrant *entrant) {
    const struct stage *stage = entrant->stage;
    TRY(take_stage(entrant));
    /* Filled with NaN, so that a kernel cannot pass on what the previous one left. */
    memset(stage->scratch.data, 0xff, entrant->row.scratch_bytes);
    memset(stage->output.data, 0xff, stage->output.bytes);
    TRY(time_once(entrant->kind->run, entrant, &entrant->first_call_us));
    if (entrant->kind->read_output) {
        TRY(entrant->kind->read_output(entrant));
    }
    compare_with_reference(entrant);
    return CONVOY_OK;
}

convoy_status convoy_audition(struct entrant *entrant) {
    TRY(entrant->kind->bind(entrant));
    TRY(pack(entrant));
    return convoy_check_entrant(entrant);
}

struct contestant convoy_as_contestant(struct entrant *entrant) {
    return (struct contestant){.work = entrant->kind->run,
                               .before_turn = take_stage,
                               .before_call = entrant->stage->study->options.cold ? evict : NULL,
                               .context = entrant,
                               .best_us = entrant->first_call_us};
}

void convoy_release_entrant(struct entrant *entrant) {
    if (entrant->kind && entrant->kind->release) {
        entrant->kind->release(entrant);
    }
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        convoy_release(entrant->constants[i].data);
    }
}
