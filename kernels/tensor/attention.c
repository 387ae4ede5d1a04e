/* A task is one panel of one head's queries, with one query in each lane:
 *
 *     scores[key][query]    = K[key][depth] * Q'[depth][query]
 *     results[depth][query] = V'[depth][key] * exp(scores)[key][query]
 *
 * So the GEMM tile reads K and V where they lie, the first product's output is already the packed
 * panel of the second, and the softmax never has to combine lanes. */
#include "kernels/tensor/attention.h"

#include "kernels/gemm/panels.h"
#include "kernels/simd/exponential.h"
#include "kernels/simd/floats.h"

#include <float.h>

enum {
    PANEL_VECTORS = GEMM_BEST_VECTORS,
    SUM_BLOCK = 256 /* a longer sum goes by blocks, or rounding errors would build up */
};

/* Where the parts of the scratch start, in floats. */
struct layout {
    size_t scores, key_rows, key_columns, value_rows, value_columns, end;
};

/* The queries come first, and the results later take their place. */
static struct layout layout_of(const struct attention_params *p) {
    const size_t width = size_min(PANEL_VECTORS, divide_up(p->queries, LANES)) * LANES;
    struct layout at = {.scores = size_max(p->depth, p->value_depth) * width};
    at.key_rows = at.scores + p->keys * width;
    at.key_columns = at.key_rows + p->keys;
    at.value_rows = at.key_columns + p->depth;
    at.value_columns = at.value_rows + p->keys;
    at.end = at.value_columns + p->value_depth;
    return at;
}

static size_t panels_per_head(const struct attention_params *p) {
    return divide_up(divide_up(p->queries, LANES), PANEL_VECTORS);
}

struct task {
    size_t image, head;
    size_t first, queries;
    size_t width; /* the queries, in whole vectors */
};

/* Panels differ by one vector at most, since a narrow one makes poor use of its loads. */
static struct task task_at(const struct attention_params *p, size_t index) {
    const size_t panels = panels_per_head(p), vectors = divide_up(p->queries, LANES);
    const size_t panel = index % panels, head = index / panels;
    const size_t first = panel * vectors / panels * LANES;
    const size_t end = (panel + 1) * vectors / panels * LANES;
    return (struct task){head / p->heads, head % p->heads, first, size_min(end, p->queries) - first,
                         end - first};
}

/* Of the task's part of an operand. */
static size_t offset_of(const struct attention_params *p, struct task task,
                        enum attention_operand which) {
    const struct head_strides *strides = &p->strides[which];
    const size_t within = which == ATTENTION_K || which == ATTENTION_V
                              ? task.head / p->heads_per_key * strides->head
                              : task.head * strides->head + task.first * strides->row;
    return task.image * strides->image + within;
}

/* Copies the task's rows of an operand into the lanes of a panel, and zeros into the spare lanes.
 */
static void load_panel(const struct attention_params *p, const struct operands *operands,
                       struct task task, enum attention_operand which, size_t columns,
                       float *panel) {
    const float *from = (const float *)operands->inputs[which] + offset_of(p, task, which);
    const struct head_strides *strides = &p->strides[which];
    for (size_t i = 1; task.queries < task.width && i <= columns; i++) {
        vec_store(panel + i * task.width - LANES, vec_zero());
    }
    if (strides->column == 1) {
        SIMD_NAME(convoy_transpose)(from, strides->row, panel, task.width, task.queries, columns);
    } else {
        copy_runs(panel, task.width, from, strides->column, columns, task.queries);
    }
}

static void store_panel(const struct attention_params *p, const struct operands *operands,
                        struct task task, const float *panel) {
    float *to = (float *)operands->output + offset_of(p, task, ATTENTION_OUT);
    const struct head_strides *strides = &p->strides[ATTENTION_OUT];
    if (strides->column == 1) {
        SIMD_NAME(convoy_transpose)
        (panel, task.width, to, strides->row, p->value_depth, task.queries);
    } else {
        copy_runs(to, strides->column, panel, task.width, p->value_depth, task.queries);
    }
}

static void scale_lanes(float *lanes, size_t rows, size_t width, vec factor) {
    for (size_t row = 0; row < rows; row++) {
        vec_store(lanes + row * width, vec_load(lanes + row * width) * factor);
    }
}

/* Finite, so that it can be subtracted from a score of -Inf. */
static vec largest_score(const float *scores, size_t keys, size_t width) {
    vec even = vec_broadcast(-FLT_MAX), odd = even;
    for (size_t key = 0; key < keys; key += 2) {
        even = vec_max(even, vec_load(scores + key * width));
        odd = vec_max(odd, vec_load(scores + size_min(key + 1, keys - 1) * width));
    }
    return vec_max(even, odd);
}

/* Leaves the softmax of one vector of queries undivided, and returns the missing factor. */
static vec exponentiate(float *scores, size_t keys, size_t width) {
    const vec largest = largest_score(scores, keys, width);
    vec total = vec_zero();
    for (size_t key = 0; key < keys;) {
        vec sum = vec_zero();
        for (const size_t end = size_min(key + SUM_BLOCK, keys); key < end; key++) {
            const vec weight = vec_inline_exp(vec_load(scores + key * width) - largest);
            vec_store(scores + key * width, weight);
            sum += weight;
        }
        total += sum;
    }
    return 1 / vec_max(vec_broadcast(1), total); /* it is less only if every weight is 0 */
}

static void run_task(const struct attention_params *p, const struct operands *operands,
                     const struct layout *at, struct task task) {
    float *panel = operands->scratch, *scores = panel + at->scores;
    const uint32_t *offsets = operands->scratch;
    load_panel(p, operands, task, ATTENTION_Q, p->depth, panel);
    scale_lanes(panel, p->depth * task.width / LANES, LANES, vec_broadcast(p->scale));
    struct gemm gemm = {.input = (const float *)operands->inputs[ATTENTION_K] +
                                 offset_of(p, task, ATTENTION_K),
                        .pixel_offsets = offsets + at->key_rows,
                        .tap_offsets = offsets + at->key_columns,
                        .pixels = p->keys,
                        .taps = p->depth,
                        .weights = panel,
                        .channels = task.width,
                        .store = plain_store(scores, task.width)};
    if (p->masked) {
        load_panel(p, operands, task, ATTENTION_MASK, p->keys, scores);
        gemm.store.residual = scores;
    }
    convoy_gemm(&gemm);

    vec factors[PANEL_VECTORS];
    for (size_t lane = 0; lane < task.width; lane += LANES) {
        factors[lane / LANES] = exponentiate(scores + lane, p->keys, task.width);
    }

    convoy_gemm(&(struct gemm){.input = (const float *)operands->inputs[ATTENTION_V] +
                                        offset_of(p, task, ATTENTION_V),
                               .pixel_offsets = offsets + at->value_columns,
                               .tap_offsets = offsets + at->value_rows,
                               .pixels = p->value_depth,
                               .taps = p->keys,
                               .weights = scores,
                               .channels = task.width,
                               .store = plain_store(panel, task.width)});
    for (size_t lane = 0; lane < task.width; lane += LANES) {
        scale_lanes(panel + lane, p->value_depth, task.width, factors[lane / LANES]);
    }
    store_panel(p, operands, task, panel);
}

void SIMD_NAME(convoy_attention)(const void *params, const struct operands *operands, size_t first,
                                 size_t end) {
    const struct attention_params *p = params;
    const struct layout at = layout_of(p);
    uint32_t *offsets = operands->scratch;
    fill_even_offsets(offsets + at.key_rows, p->keys, p->strides[ATTENTION_K].row);
    fill_even_offsets(offsets + at.key_columns, p->depth, p->strides[ATTENTION_K].column);
    fill_even_offsets(offsets + at.value_rows, p->keys, p->strides[ATTENTION_V].row);
    fill_even_offsets(offsets + at.value_columns, p->value_depth, p->strides[ATTENTION_V].column);
    for (size_t index = first; index < end; index++) {
        run_task(p, operands, &at, task_at(p, index));
    }
}

struct tensor_needs SIMD_NAME(convoy_attention_needs)(const void *params) {
    const struct attention_params *p = params;
    const double scores = (double)(p->batch * p->heads * p->queries) * (double)p->keys;
    return (struct tensor_needs){.tasks = p->batch * p->heads * panels_per_head(p),
                                 .scratch_bytes = layout_of(p).end * sizeof(float),
                                 .cycles = scores * ((double)(p->depth + p->value_depth) / 2 + 8) /
                                           LANES};
}
