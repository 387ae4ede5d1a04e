#include "dispatch/check/case.h"

#include "convoy/measure.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/size.h"

#include <math.h>

/* Error is measured against the largest output. A layer with only a few outputs can by chance have
 * them all cancel or be clamped to nearly zero, so such data is drawn again. */
#define LEAST_LARGEST_OUTPUT 0.5
#define MOST_DRAWS 64

#define LARGEST_INTEGER 3
#define EXACT_FLOAT_LIMIT ((size_t)1 << 24)

static convoy_status allocate_data(const struct check_case *check, struct check_data *data) {
    const struct conv_problem *problem = &check->request.problem;
    const size_t outputs = batch_output_floats(problem);
    const bool has_bias = check->seed % 7 != 6;
    struct conv_operands *operands = &data->operands;
    operands->input = convoy_allocate(batch_input_floats(problem), sizeof(float));
    operands->weights = convoy_allocate(weight_floats(&problem->shape), sizeof(float));
    operands->bias = has_bias ? convoy_allocate(problem->shape.out_channels, sizeof(float)) : NULL;
    operands->residual =
        problem->epilogue.residual ? convoy_allocate(outputs, sizeof(float)) : NULL;
    operands->slopes = convoy_allocate(problem->shape.out_channels, sizeof(float));
    operands->scales = convoy_allocate(scale_floats(problem), sizeof(float));
    data->expected = convoy_allocate(outputs, sizeof(double));
    if (!operands->scales || !operands->slopes || !operands->input || !operands->weights ||
        (has_bias && !operands->bias) || (problem->epilogue.residual && !operands->residual) ||
        !data->expected) {
        return FAIL_OUT_OF_MEMORY();
    }
    return CONVOY_OK;
}

typedef void fill_fn(uint64_t *state, float scale, float *values, size_t count);

static void fill_integers(uint64_t *state, float scale, float *values, size_t count) {
    (void)scale;
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)random_between(state, 0, (size_t)2 * LARGEST_INTEGER) - LARGEST_INTEGER;
    }
}

static void draw(const struct conv_problem *problem, fill_fn *fill, uint64_t *state,
                 const struct conv_operands *operands) {
    const convoy_conv_shape *shape = &problem->shape;
    fill(state, 1, operands->input, batch_input_floats(problem));
    /* Outputs then have a standard deviation of 1, whatever the depth. */
    fill(state, 3 / sqrtf((float)conv_depth(shape)), operands->weights, weight_floats(shape));
    fill(state, 0.5F, operands->bias, operands->bias ? shape->out_channels : 0);
    fill(state, 1, operands->residual, operands->residual ? batch_output_floats(problem) : 0);
    fill(state, 1, operands->scales, scale_floats(problem));
    fill(state, 1, operands->slopes, shape->out_channels);
}

/* Only in an enormous filter: keeps so few weights that every partial sum stays exact. */
static void thin_out(const convoy_conv_shape *shape, float *weights) {
    const size_t step = divide_up(conv_depth(shape), EXACT_FLOAT_LIMIT / 2 / (LARGEST_INTEGER + 1) /
                                                         LARGEST_INTEGER / LARGEST_INTEGER);
    for (size_t i = 0; step > 1 && i < weight_floats(shape); i++) {
        weights[i] = i % step == 0 ? weights[i] : 0;
    }
}

static convoy_status compute_expected(const struct conv_request *request, struct check_data *data) {
    convoy_count_scope uncounted;
    convoy_count_begin_for(&uncounted, NULL);
    const convoy_status status = convoy_reference_conv(request, &data->operands, data->expected);
    convoy_count_end(&uncounted);
    data->largest = 0;
    for (size_t i = 0; i < batch_output_floats(&request->problem); i++) {
        data->largest = fmax(data->largest, fabs(data->expected[i]));
    }
    return status;
}

convoy_status convoy_float_case_prepare(const struct conv_request *request, uint64_t seed,
                                        struct check_case *check) {
    *check = (struct check_case){.request = *request, .seed = seed, .special_count = 1};
    struct check_data *integers = &check->special[0];
    check->request.all_threads = true;
    TRY(allocate_data(check, &check->random));
    TRY(allocate_data(check, integers));

    uint64_t state = ~seed; /* apart from the stream that drew the shape */
    for (size_t i = 0; i < MOST_DRAWS && check->random.largest < LEAST_LARGEST_OUTPUT; i++) {
        draw(&request->problem, random_fill, &state, &check->random.operands);
        TRY(compute_expected(request, &check->random));
    }
    draw(&request->problem, fill_integers, &state, &integers->operands);
    thin_out(&request->problem.shape, integers->operands.weights);
    if (seed % 3 == 1) { /* an exact kernel keeps this out of the windows that do not hold it */
        const size_t inputs = batch_input_floats(&request->problem);
        float *input = integers->operands.input;
        input[random_bits(&state) % size_max(inputs, 1)] = NAN;
    }
    const struct conv_request exact = without_activation(request);
    return compute_expected(&exact, integers);
}

static void release_data(const struct check_data *data) {
    release_operands(&data->operands);
    convoy_release(data->sums);
    convoy_release(data->expected);
}

void convoy_case_release(struct check_case *check) {
    release_data(&check->random);
    for (size_t i = 0; i < check->special_count; i++) {
        release_data(&check->special[i]);
    }
    *check = (struct check_case){0};
}
