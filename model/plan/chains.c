/* Finding the chains of convolutions that are better run band by band (see bands.h). */
#include "core/error.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"
#include "model/plan/bands.h"

#include <math.h>
#include <string.h>

/* What writing a byte out to the last-level cache and reading it back costs, beyond what
 * prefetching hides. */
#define CYCLES_PER_FAR_BYTE 0.1
/* What only reading it back costs. */
#define CYCLES_PER_REREAD_BYTE 0.025
#define CYCLES_PER_STEP 300.0
#define CYCLES_PER_KEPT_BYTE 0.03

enum {
    MOST_BANDS = 256,
    LEAST_BANDED_BYTES = 16 << 10, /* the calls and plans of a smaller image's bands outweigh it */
    MOST_WINDOW_BYTES = 512 << 10, /* more gains no speed, and costs memory */
    ROW_MULTIPLE = 4               /* kernels for high filters do up to this many rows at once */
};

static const struct buffer *outermost(const struct buffer *buffer) {
    while (buffer && buffer->host) {
        buffer = buffer->host;
    }
    return buffer;
}

/* A buffer that hosts another counts as used too, since the other's steps see into it. */
static void count_uses(struct planner *planner) {
    for (const struct draft *draft = planner->first_draft; draft; draft = draft->next) {
        for (size_t i = 0; i < STEP_OPERANDS; i++) {
            for (struct buffer *buffer = draft->buffers[i]; buffer; buffer = buffer->host) {
                buffer->uses++;
            }
        }
    }
}

/* A band is an NHWC image of its own. A plugin would pack its weights again for each. */
static bool can_be_banded(const struct draft *draft) {
    const convoy_conv *conv = draft ? draft->step.layer.conv : NULL;
    return conv && conv->plan.kernel->family != FAMILY_PLUGIN &&
           conv->plan.whole.input_layout == CONVOY_NHWC &&
           conv->plan.stages.output_layout == CONVOY_NHWC;
}

static size_t output_image_bytes(const struct conv_problem *problem) {
    return pooled_height(problem) * output_row_bytes(problem);
}

/* Whether the next step alone reads this one's output, as the same image. */
static bool only_feeds_next(const struct draft *draft) {
    const struct buffer *buffer = draft->buffers[STEP_OUTPUT];
    const struct conv_problem *from = problem_of(draft), *to = problem_of(draft->next);
    return buffer == draft->next->buffers[CONV_INPUT] && buffer->uses == 2 && !buffer->host &&
           buffer->place.region == REGION_ARENA &&
           draft->step.places[STEP_OUTPUT].offset == draft->next->step.places[CONV_INPUT].offset &&
           from->shape.batch == to->shape.batch && pooled_height(from) == to->shape.height &&
           pooled_width(from) == to->shape.width && from->output_stride == to->input_stride &&
           from->shape.out_channels >= to->shape.channels;
}

/* Whether the next step reduces each row of this one's output to a pixel. A dilated filter loses
 * more to short bands than that step would gain. */
static bool next_reduces_rows(const struct draft *draft) {
    const struct draft *next = draft->next;
    if (!next || !next->tensor_kernel || strcmp(next->tensor_kernel, "reduce") != 0) {
        return false;
    }
    const struct conv_problem *problem = problem_of(draft);
    const struct along axis = ((const struct reduce_params *)next->step.job.plan)->axis;
    return problem->shape.dilation_y == 1 && next->buffers[0] == draft->buffers[STEP_OUTPUT] &&
           next->step.places[0].offset == draft->step.places[STEP_OUTPUT].offset &&
           axis.outer == problem->shape.batch * pooled_height(problem) &&
           axis.size == pooled_width(problem) && axis.inner == problem->output_stride &&
           output_image_bytes(problem) > problem->caches.second_level / 2;
}

/* A chain has one filter higher than a row, so that bands need not grow towards its start. It ends
 * at an image that fits the cache anyway, or that the next layer widens again. */
static struct band_chain chain_from(const struct draft *draft) {
    struct band_chain chain = {.layers = {draft}, .length = 1};
    size_t high_filters = problem_of(draft)->shape.filter_height > 1;
    for (; chain.length < LONGEST_BAND_CHAIN && can_be_banded(draft->next); draft = draft->next) {
        const struct conv_problem *problem = problem_of(draft), *next = problem_of(draft->next);
        const size_t bytes = output_image_bytes(problem);
        high_filters += next->shape.filter_height > 1;
        if (!only_feeds_next(draft) || high_filters > 1 ||
            bytes <= problem->caches.second_level / 2 || output_image_bytes(next) >= 2 * bytes) {
            break;
        }
        chain.layers[chain.length++] = draft->next;
    }
    chain.row_means = next_reduces_rows(draft) ? draft->next : NULL;
    return chain;
}

/* To save memory, a chain starts at any image of more than `whole_bytes`, and may have any filters.
 * It ends at the smallest image within reach, since that one stays whole. */
static struct band_chain lean_chain_from(const struct draft *draft, size_t whole_bytes) {
    struct band_chain chain = {.layers = {draft}, .length = 1};
    size_t smallest = output_image_bytes(problem_of(draft));
    if (smallest <= whole_bytes) {
        return chain;
    }
    for (size_t i = 1;
         i < LONGEST_BAND_CHAIN && can_be_banded(draft->next) && only_feeds_next(draft); i++) {
        chain.layers[i] = draft = draft->next;
        const bool over_residual = draft->buffers[STEP_OUTPUT] == draft->buffers[CONV_RESIDUAL];
        const size_t bytes = over_residual ? 0 : output_image_bytes(problem_of(draft));
        if (bytes < smallest) {
            smallest = bytes;
            chain.length = i + 1;
        }
    }
    return chain;
}

/* Whether the chain reads a layer's output again. */
static bool is_read_again(const struct band_chain *chain, size_t index) {
    return index + 1 < chain->length || chain->row_means;
}

/* The threads to plan the bands for. Where a band's edges change a kernel's rounding, the real
 * number must decide neither where they are nor whether there are any. */
static size_t assumed_threads(const struct band_chain *chain) {
    for (size_t i = 0; i < chain->length; i++) {
        const struct conv_plan *plan = &chain->layers[i]->step.layer.conv->plan;
        if (plan->kernel->pairs_pixels ||
            (plan->whole.shape.filter_height > 1 && !plan->kernel->exact)) {
            return 1;
        }
    }
    return problem_of(chain->layers[0])->threads;
}

/* Of a request on the kernel of one of the chain's layers. Infinite if that refuses it. */
static double estimated_cycles(const struct band_chain *chain, size_t index,
                               struct conv_request request) {
    const struct conv_plan *whole = &chain->layers[index]->step.layer.conv->plan;
    struct conv_plan plan;
    request.problem.threads = assumed_threads(chain);
    return convoy_plan_conv(whole->kernel, &request, whole->pass_isa, &plan) ? INFINITY
                                                                             : plan.cycles;
}

/* What all the windows grow by, for each row of the last layer's band. */
static size_t window_bytes_per_row(const struct band_chain *chain) {
    size_t bytes = 0, rows_each = 1;
    for (size_t i = chain->length; i-- > 0;) {
        const struct conv_problem *problem = problem_of(chain->layers[i]);
        bytes += is_read_again(chain, i) ? rows_each * output_row_bytes(problem) : 0;
        rows_each *= problem->pool_height * problem->shape.stride_y;
    }
    return bytes;
}

static const struct conv_problem *last_problem(const struct band_chain *chain) {
    return problem_of(chain->layers[chain->length - 1]);
}

static size_t fewest_band_rows(const struct band_chain *chain) {
    const struct conv_problem *last = last_problem(chain);
    return divide_up(last->shape.batch * pooled_height(last), MOST_BANDS);
}

/* As many rows as let all the windows fit half of each thread's second-level cache. */
static size_t choose_band_rows(const struct band_chain *chain) {
    const size_t room = size_min(last_problem(chain)->caches.second_level / 2, MOST_WINDOW_BYTES);
    const size_t fitting = room / window_bytes_per_row(chain);
    const size_t rows = fitting < ROW_MULTIPLE ? 2 : fitting - fitting % ROW_MULTIPLE;
    return size_max(rows * assumed_threads(chain), fewest_band_rows(chain));
}

/* The last layer may write over what the chain reads, as when a block's output replaces its
 * residual. That is safe if only the first layer reads it, and is done with those rows. */
static bool overwrites_input_early(const struct band_chain *chain, const struct band_part *parts) {
    const size_t last = chain->length - 1;
    const struct draft *reader = chain->layers[0], *writer = chain->layers[last];
    const struct buffer *output = outermost(writer->buffers[STEP_OUTPUT]);
    for (size_t i = 0; i < last; i++) {
        if (outermost(chain->layers[i]->buffers[CONV_RESIDUAL]) == output) {
            return true;
        }
    }
    if (outermost(reader->buffers[CONV_INPUT]) != output || parts[0].rows == 0) {
        return false;
    }
    return reader->buffers[CONV_INPUT] != writer->buffers[STEP_OUTPUT] ||
           reader->step.places[CONV_INPUT].offset != writer->step.places[STEP_OUTPUT].offset ||
           input_row_bytes(problem_of(reader)) != output_row_bytes(problem_of(writer)) ||
           problem_of(reader)->shape.height != pooled_height(problem_of(writer)) ||
           parts[0].first_input_row < parts[last].first_row;
}

/* For one image, by the kernels' own estimates. Infinite if the chain cannot be cut this way. */
static double banded_cycles(const struct band_chain *chain) {
    struct band_part parts[LONGEST_BAND_CHAIN] = {0};
    convoy_conv_shape latest_shapes[LONGEST_BAND_CHAIN] = {0}; /* most bands have the same one */
    double cycles = 0, latest_cycles[LONGEST_BAND_CHAIN] = {0};
    do {
        if (!convoy_next_band(chain, parts) || overwrites_input_early(chain, parts)) {
            return INFINITY;
        }
        for (size_t i = 0; i < chain->length; i++) {
            const struct conv_problem *whole = problem_of(chain->layers[i]);
            const convoy_conv_shape *shape = &parts[i].request.problem.shape;
            if (parts[i].rows == 0) {
                continue;
            }
            if (memcmp(&latest_shapes[i], shape, sizeof *shape) != 0) {
                latest_shapes[i] = *shape;
                latest_cycles[i] = estimated_cycles(chain, i, parts[i].request);
            }
            const size_t kept =
                i + 1 < chain->length ? parts[i].first_row - parts[i].window_start : 0;
            cycles += latest_cycles[i] + CYCLES_PER_STEP +
                      CYCLES_PER_KEPT_BYTE * (double)(kept * output_row_bytes(whole));
        }
        cycles += chain->row_means ? CYCLES_PER_STEP : 0;
    } while (!is_last_band(chain, parts));
    return cycles;
}

static bool banding_pays(const struct band_chain *chain) {
    const struct conv_problem *last = last_problem(chain);
    double whole_cycles = 0;
    for (size_t i = 0; i < chain->length; i++) {
        const struct conv_request whole = convoy_conv_request(chain->layers[i]->step.layer.conv);
        whole_cycles += estimated_cycles(chain, i, whole) / (double)last->shape.batch;
        const double per_byte = i + 1 < chain->length ? CYCLES_PER_FAR_BYTE
                                : chain->row_means    ? CYCLES_PER_REREAD_BYTE
                                                      : 0;
        whole_cycles += per_byte * (double)output_image_bytes(&whole.problem);
    }
    return chain->band_rows < pooled_height(last) && banded_cycles(chain) < whole_cycles;
}

/* These two return false if the layers from `draft` on are better left whole. */
static bool find_fast_chain(const struct draft *draft, struct band_chain *chain) {
    *chain = chain_from(draft);
    if (!is_read_again(chain, 0)) {
        return false;
    }
    chain->band_rows = choose_band_rows(chain);
    return banding_pays(chain);
}

/* Each band adds calls to compiled code. So images and windows shrink only until they are small
 * beside the model's `largest` image. */
static bool find_lean_chain(const struct draft *draft, size_t largest, struct band_chain *chain) {
    *chain = lean_chain_from(draft, size_max(largest / 4, LEAST_BANDED_BYTES));
    if (chain->length == 1) {
        return false;
    }
    chain->band_rows =
        size_max(largest / 16 / window_bytes_per_row(chain), fewest_band_rows(chain));
    /* The rows that a window keeps must not outnumber those that it drops, so bands can be too
     * short. */
    for (; chain->band_rows < pooled_height(last_problem(chain));
         chain->band_rows += 1 + chain->band_rows / 4) {
        if (banded_cycles(chain) < INFINITY) {
            return true;
        }
    }
    return false;
}

static size_t largest_arena_buffer(const struct planner *planner) {
    size_t largest = 0;
    for (const struct buffer *buffer = planner->newest_buffer; buffer; buffer = buffer->older) {
        if (buffer->uses && buffer->place.region == REGION_ARENA) {
            largest = size_max(largest, buffer->bytes);
        }
    }
    return largest;
}

convoy_status convoy_band_chains(struct planner *planner) {
    if (planner->folding ||
        planner->dispatcher->keeps_originals) { /* an audit wants whole layers */
        return CONVOY_OK;
    }
    count_uses(planner);
    const size_t largest = largest_arena_buffer(planner);
    struct draft *next = planner->first_draft;
    planner->first_draft = planner->last_draft = NULL;
    planner->draft_count = 0;
    while (next) {
        struct draft *draft = next;
        struct band_chain chain;
        if (can_be_banded(draft) &&
            (planner->dispatcher->prefers_size ? find_lean_chain(draft, largest, &chain)
                                               : find_fast_chain(draft, &chain))) {
            next = (chain.row_means ? chain.row_means : chain.layers[chain.length - 1])->next;
            TRY(convoy_emit_bands(planner, &chain));
        } else {
            next = draft->next;
            convoy_append_draft(planner, draft);
        }
    }
    return CONVOY_OK;
}
