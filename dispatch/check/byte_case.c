/* The part of case.h that is for 8-bit layers. */
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/check/byte_data.h"
#include "dispatch/check/case.h"
#include "dispatch/check/integer_reference.h"

static convoy_status prepare(const struct check_case *check, enum byte_data kind,
                             struct check_data *data) {
    static const char *const names[BYTE_DATA_KINDS] = {[BYTES_RANDOM] = "random data",
                                                       [BYTES_FLAT] = "a flat image of extremes",
                                                       [BYTES_PATTERNED] = "patterns of extremes",
                                                       [BYTES_TIES] = "ties in rounding"};
    const struct conv_problem *problem = &check->request.problem;
    data->name = names[kind];
    data->largest = UINT8_MAX;
    TRY(convoy_draw_bytes(problem, kind, check->seed, &data->operands));
    data->sums = convoy_allocate(sum_count(problem), sizeof(double));
    data->expected = convoy_allocate(batch_output_floats(problem), sizeof(double));
    if (!data->sums || !data->expected) {
        return FAIL_OUT_OF_MEMORY();
    }
    TRY(convoy_reference_sums(problem, &data->operands, data->sums));
    convoy_reference_bytes(&check->request, &data->operands, data->sums, data->expected);
    return CONVOY_OK;
}

convoy_status convoy_byte_case_prepare(const struct conv_request *request, uint64_t seed,
                                       bool with_special_data, struct check_case *check) {
    _Static_assert(MOST_SPECIAL_DATA == BYTE_DATA_KINDS - 1, "all but the random data are special");
    *check = (struct check_case){.request = *request, .seed = seed};
    check->request.all_threads = true;
    TRY(prepare(check, BYTES_RANDOM, &check->random));
    for (enum byte_data kind = BYTES_FLAT; with_special_data && kind < BYTE_DATA_KINDS; kind++) {
        TRY(prepare(check, kind, &check->special[check->special_count++]));
    }
    return CONVOY_OK;
}
