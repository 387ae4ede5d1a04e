#include "bench/fixture.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "dispatch/check/byte_data.h"
#include "dispatch/check/integer_reference.h"

#include <math.h>
#include <string.h>

static float *random_floats(uint64_t *state, size_t count) {
    float *values = convoy_allocate_aligned(count, sizeof(float));
    if (values) {
        random_fill(state, 1, values, count);
    }
    return values;
}

convoy_status fill_fixture(struct fixture *fixture, const struct conv_problem *problem) {
    struct conv_operands *operands = &fixture->operands;
    fixture->output =
        convoy_allocate_aligned(batch_output_floats(problem), element_bytes(problem->type));
    if (!fixture->output) {
        return FAIL_OUT_OF_MEMORY();
    }
    if (problem->type == ELEMENT_INT8) {
        return convoy_draw_bytes(problem, BYTES_RANDOM, 0, operands);
    }
    uint64_t state = 0;
    operands->input = random_floats(&state, batch_input_floats(problem));
    operands->weights = random_floats(&state, weight_floats(&problem->shape));
    operands->bias = random_floats(&state, problem->shape.out_channels);
    return operands->input && operands->weights && operands->bias ? CONVOY_OK
                                                                  : FAIL_OUT_OF_MEMORY();
}

static void unload_kernel(struct fixture *fixture) {
    convoy_conv_destroy(fixture->conv);
    convoy_release(fixture->scratch);
    fixture->conv = NULL;
    fixture->scratch = NULL;
}

convoy_status load_kernel(struct fixture *fixture, const struct conv_plan *plan) {
    unload_kernel(fixture);
    const struct conv_operands *operands = &fixture->operands;
    const struct conv_parameters parameters = parameters_of(operands);
    TRY(convoy_conv_from_plan(plan, &parameters, &fixture->conv));
    fixture->scratch = convoy_allocate_aligned(plan->scratch_bytes, 1);
    if (!fixture->scratch) {
        return FAIL_OUT_OF_MEMORY();
    }
    /* Filled with NaN, so that a kernel cannot pass on the previous kernel's output. */
    memset(fixture->scratch, 0xff, plan->scratch_bytes);
    memset(fixture->output, 0xff,
           batch_output_floats(&plan->whole) * element_bytes(plan->whole.type));
    return convoy_conv_run_any(fixture->conv, operands->input, NULL, fixture->output,
                               fixture->scratch);
}

static convoy_status find_expected(struct fixture *fixture, const struct conv_request *request) {
    double *expected = convoy_allocate(batch_output_floats(&request->problem), sizeof(double));
    if (!expected || reference_output(request, &fixture->operands, expected) != CONVOY_OK) {
        convoy_release(expected);
        return FAIL_OUT_OF_MEMORY();
    }
    fixture->expected = expected;
    return CONVOY_OK;
}

convoy_status check_output(struct fixture *fixture, const struct conv_request *request) {
    if (!fixture->expected) {
        TRY(find_expected(fixture, request));
    }
    const size_t count = batch_output_floats(&request->problem);
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fabs(fixture->expected[i]) > largest ? fabs(fixture->expected[i]) : largest;
    }
    const double allowed = fixture->conv->plan.kernel->error_bound * largest;
    for (size_t i = 0; i < count; i++) {
        const double value = output_value(&request->problem, fixture->output, i);
        if (!(fabs(value - fixture->expected[i]) <= allowed)) {
            return FAIL(CONVOY_INVALID, "wrong, so not timed: output %zu is %.9g, expected %.9g", i,
                        value, fixture->expected[i]);
        }
    }
    return CONVOY_OK;
}

void release_fixture(struct fixture *fixture) {
    unload_kernel(fixture);
    release_operands(&fixture->operands);
    convoy_release(fixture->output);
    convoy_release(fixture->expected);
    *fixture = (struct fixture){0};
}
