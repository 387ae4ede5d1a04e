/* SHAPE: whatever parses prints back as itself, and every kernel can plan it without overflow. */
#include "dispatch/check/random_request.h"
#include "dispatch/cpu.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"
#include "tests/fuzz/text.h"

/* Planning may walk along an axis, which on the longest ones would only slow the search. */
enum {
    LONGEST_AXIS_PLANNED = 100000
};

static void plan_everywhere(const struct conv_request *request) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        const struct conv_kernel *kernel = convoy_kernel_at(i);
        struct conv_plan plan;
        if (can_run(convoy_cpu_isas(), kernel) &&
            !convoy_plan_conv(kernel, request, kernel->isa, &plan)) {
            REQUIRE(plan.stages.kernel.tasks > 0 && plan.cycles > 0 &&
                    plan.packed_bytes <= PTRDIFF_MAX);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = as_text(data, size);
    convoy_conv_shape shape;
    const convoy_status status = convoy_conv_shape_parse(text, &shape);
    free(text);
    if (status != CONVOY_OK) {
        return 0;
    }
    char printed[CONVOY_SHAPE_TEXT_BYTES];
    convoy_conv_shape again;
    REQUIRE(convoy_conv_shape_parse(convoy_conv_shape_format(&shape, printed), &again) ==
            CONVOY_OK);
    REQUIRE(memcmp(&shape, &again, sizeof shape) == 0);

    struct conv_request request;
    REQUIRE(convoy_random_request(&shape, size, &request) == CONVOY_OK);
    if (request.problem.out_height * shape.filter_height < LONGEST_AXIS_PLANNED &&
        request.problem.out_width * shape.filter_width < LONGEST_AXIS_PLANNED) {
        plan_everywhere(&request);
    }
    return 0;
}
