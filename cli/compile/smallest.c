/* Layers are chosen one by one, but share their code and their scratch. So only a whole plan shows
 * what a choice costs, and the model is planned in a few ways. */
#include "cli/compile/smallest.h"

#include "dispatch/dispatcher.h"
#include "model/compile/program.h"

enum way {
    FEWEST_KERNELS,
    LEAST_DATA, /* whatever code that takes */
    FASTEST
};

/* What one more kernel typically adds to a program. */
enum {
    SCALAR_CODE_BYTES = 2 << 10,
    VECTOR_CODE_BYTES = 16 << 10
};

static convoy_status open_in_way(const struct arguments *arguments, convoy_dispatcher *dispatcher,
                                 enum way way, struct runner *runner) {
    const size_t code_bytes = dispatcher->isa == ISA_SCALAR ? SCALAR_CODE_BYTES : VECTOR_CODE_BYTES;
    dispatcher->prefers_size = way != FASTEST;
    dispatcher->code_bytes = way == FEWEST_KERNELS ? code_bytes : 0;
    return open_runner_with_shapes(arguments, operand(arguments, 0), dispatcher, runner);
}

/* Of weights and scratch, or SIZE_MAX if the model doesn't load this way. It logs nothing, since
 * the way that wins is planned again. */
static size_t bytes_in_way(const struct arguments *arguments, convoy_dispatcher *dispatcher,
                           enum way way) {
    const struct log log = dispatcher->log;
    struct runner runner;
    size_t bytes = SIZE_MAX;
    dispatcher->log = (struct log){0};
    if (open_in_way(arguments, dispatcher, way, &runner) == CONVOY_OK) {
        const struct program program = {.model = runner.model};
        bytes = program_weight_bytes(&program) + program_scratch_bytes(&program);
        close_runner(&runner);
    }
    dispatcher->log = log;
    return bytes;
}

convoy_status open_smallest_runner(const struct arguments *arguments, convoy_dispatcher *dispatcher,
                                   struct runner *runner) {
    const size_t limit = bytes_in_way(arguments, dispatcher, FASTEST);
    enum way way = FEWEST_KERNELS;
    while (way < FASTEST && bytes_in_way(arguments, dispatcher, way) > limit) {
        way++;
    }
    return open_in_way(arguments, dispatcher, way, runner);
}
