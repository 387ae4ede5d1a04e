/* The steps of a chain that runs band by band. chains.c decides which do. */
#include "model/plan/bands.h"

#include "core/error.h"

bool convoy_next_band(const struct band_chain *chain, struct band_part parts[LONGEST_BAND_CHAIN]) {
    const size_t last = chain->length - 1;
    size_t end = size_min(parts[last].first_row + parts[last].rows + chain->band_rows,
                          pooled_height(problem_of(chain->layers[last])));
    /* From the last layer back: each computes the rows that the next one needs and lacks. */
    for (size_t i = chain->length; i-- > 0;) {
        struct band_part *part = &parts[i];
        part->first_row += part->rows;
        part->rows = end > part->first_row ? end - part->first_row : 0;
        if (i < last && parts[i + 1].rows > 0) {
            const size_t start = size_min(parts[i + 1].first_input_row, part->first_row);
            if (start > part->window_start &&
                part->first_row - start > start - part->window_start) {
                return false;
            }
            part->window_start = start;
        }
        end = 0;
        if (part->rows > 0) {
            const struct conv_request whole =
                convoy_conv_request(chain->layers[i]->step.layer.conv);
            if (!convoy_request_band(&whole, part->first_row, part->rows, &part->request,
                                     &part->first_input_row)) {
                return false;
            }
            part->request.problem.cold_output &= i == last;
            end = part->first_input_row + part->request.problem.shape.height;
        }
    }
    return true;
}

/* One layer of a chain, while its bands are emitted. */
struct banded_layer {
    const struct draft *draft;
    const convoy_layer *whole;
    struct buffer *window;   /* its output; null for the last layer */
    const convoy_conv *conv; /* of its latest band. Most bands have the same shape */
    size_t parts;
};

static void mark_as_part(struct banded_layer *layer, struct draft *draft) {
    draft->step.layer.name = layer->whole->name;
    draft->step.layer.whole = layer->whole;
    draft->step.layer.part = layer->parts++;
}

static convoy_status keep_rows(struct planner *planner, struct banded_layer *layer, size_t skipped,
                               size_t kept) {
    const size_t row_values =
        output_row_bytes(problem_of(layer->draft)) / type_bytes(layer->window->type);
    const struct view to = convoy_dense_view(layer->window, &(struct shape){1, {kept * row_values}},
                                             convoy_row_major());
    struct view from = to;
    from.offset = (ptrdiff_t)(skipped * row_values);
    planner->operators = "KeepRows";
    TRY(convoy_emit_copy(planner, &from, &to));
    mark_as_part(layer, planner->last_draft);
    return CONVOY_OK;
}

static convoy_status plan_band(struct planner *planner, struct banded_layer *layer,
                               const struct conv_request *request) {
    if (layer->conv && memcmp(&layer->conv->plan.whole.shape, &request->problem.shape,
                              sizeof request->problem.shape) == 0) {
        return CONVOY_OK;
    }
    struct model_plan *plan = planner->plan;
    struct owned_conv *owned = convoy_heap_allocate(&plan->heap, 1, sizeof *owned);
    if (!owned) {
        return CONVOY_OUT_OF_MEMORY;
    }
    owned->older = plan->convs;
    plan->convs = owned;
    TRY(convoy_conv_share(layer->whole->conv, request, &owned->conv));
    layer->conv = owned->conv;
    return CONVOY_OK;
}

/* The whole layer's step, with the band's job, and its operands moved on to the band's rows. */
static convoy_status emit_part(struct planner *planner, struct banded_layer *layers,
                               const struct band_part *parts, size_t index, size_t image) {
    struct banded_layer *layer = &layers[index];
    const struct band_part *part = &parts[index];
    const struct conv_problem *problem = problem_of(layer->draft);
    TRY(plan_band(planner, layer, &part->request));
    struct draft *draft = convoy_heap_copy(&planner->heap, layer->draft, sizeof *draft);
    if (!draft) {
        return CONVOY_OUT_OF_MEMORY;
    }
    struct place *places = draft->step.places;
    const size_t output_row = image * pooled_height(problem) + part->first_row;
    if (index == 0) {
        places[CONV_INPUT].offset +=
            (image * problem->shape.height + part->first_input_row) * input_row_bytes(problem);
    } else {
        draft->buffers[CONV_INPUT] = layers[index - 1].window;
        places[CONV_INPUT].offset =
            (part->first_input_row - parts[index - 1].window_start) * input_row_bytes(problem);
    }
    if (layer->window) {
        draft->buffers[STEP_OUTPUT] = layer->window;
        places[STEP_OUTPUT].offset =
            (part->first_row - part->window_start) * output_row_bytes(problem);
    } else {
        places[STEP_OUTPUT].offset += output_row * output_row_bytes(problem);
    }
    if (problem->epilogue.residual) {
        places[CONV_RESIDUAL].offset += output_row * output_row_bytes(problem);
    }
    if (problem->prologue.kind == PROLOGUE_GATE) {
        places[CONV_SCALES].offset += image * problem->shape.channels * sizeof(float);
    }
    draft->step.layer.bytes =
        layer->whole->bytes * part->rows / pooled_height(problem) / problem->shape.batch;
    mark_as_part(layer, draft);
    return convoy_append_conv_draft(planner, draft, layer->conv);
}

/* The reduction's tasks go row by row, so a band is the first few of them, on moved operands. */
static convoy_status emit_row_means(struct planner *planner, struct banded_layer *means,
                                    const struct conv_problem *problem,
                                    const struct band_part *part, size_t image) {
    struct draft *draft = convoy_heap_copy(&planner->heap, means->draft, sizeof *draft);
    if (!draft) {
        return CONVOY_OUT_OF_MEMORY;
    }
    const size_t all_rows = problem->shape.batch * pooled_height(problem);
    const size_t first = image * pooled_height(problem) + part->first_row;
    struct step *step = &draft->step;
    step->places[0].offset += first * output_row_bytes(problem);
    step->places[STEP_OUTPUT].offset += first * problem->output_stride * sizeof(float);
    step->job.tasks = step->job.tasks / all_rows * part->rows;
    step->job.threads = size_min(step->job.threads, step->job.tasks);
    step->operations = step->operations / all_rows * part->rows;
    step->layer.bytes = step->layer.bytes / all_rows * part->rows;
    mark_as_part(means, draft);
    convoy_append_draft(planner, draft);
    return CONVOY_OK;
}

static convoy_status emit_image(struct planner *planner, const struct band_chain *chain,
                                struct banded_layer *layers, size_t image) {
    struct band_part parts[LONGEST_BAND_CHAIN] = {0};
    do {
        size_t old_starts[LONGEST_BAND_CHAIN];
        for (size_t i = 0; i < chain->length; i++) {
            old_starts[i] = parts[i].window_start;
        }
        convoy_next_band(chain, parts);
        for (size_t i = 0; i < chain->length; i++) {
            const struct band_part *part = &parts[i];
            const size_t kept = part->first_row - part->window_start;
            if (layers[i].window) {
                const size_t bytes =
                    (kept + part->rows) * output_row_bytes(problem_of(chain->layers[i]));
                layers[i].window->bytes = size_max(layers[i].window->bytes, bytes);
            }
            if (layers[i].window && kept > 0 && part->window_start > old_starts[i]) {
                TRY(keep_rows(planner, &layers[i], part->window_start - old_starts[i], kept));
            }
            if (part->rows > 0) {
                TRY(emit_part(planner, layers, parts, i, image));
            }
        }
        if (chain->row_means) {
            const size_t last = chain->length - 1;
            TRY(emit_row_means(planner, &layers[chain->length], problem_of(chain->layers[last]),
                               &parts[last], image));
        }
    } while (!is_last_band(chain, parts));
    return CONVOY_OK;
}

convoy_status convoy_emit_bands(struct planner *planner, const struct band_chain *chain) {
    struct banded_layer layers[LONGEST_BAND_CHAIN + 1] = {0};
    for (size_t i = 0; i < chain->length + (chain->row_means != NULL); i++) {
        const bool inner = i + 1 < chain->length;
        layers[i].draft = i < chain->length ? chain->layers[i] : chain->row_means;
        layers[i].whole = convoy_heap_copy(&planner->plan->heap, &layers[i].draft->step.layer,
                                           sizeof(convoy_layer));
        layers[i].window = inner ? convoy_new_buffer(planner, REGION_ARENA,
                                                     layers[i].draft->buffers[STEP_OUTPUT]->type, 0)
                                 : NULL;
        if (!layers[i].whole || (inner && !layers[i].window)) {
            return CONVOY_OUT_OF_MEMORY;
        }
    }
    for (size_t image = 0; image < problem_of(chain->layers[0])->shape.batch; image++) {
        TRY(emit_image(planner, chain, layers, image));
    }
    return CONVOY_OK;
}
