#include "dispatch/check/pieces.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/check/guard.h"

#include <string.h>

#define UNWRITTEN (POISON * 0x01010101U)

static void merge_output(struct pieces *pieces, const uint32_t *output) {
    for (size_t i = 0; i < pieces->words; i++) {
        if (output[i] != UNWRITTEN) {
            pieces->overlap |= pieces->merged[i] != UNWRITTEN;
            pieces->merged[i] = output[i];
        }
    }
}

/* Every other piece is a single task, and the rest hold up to a quarter of them. */
static void run_pieces(const void *plan, const struct operands *operands, size_t first,
                       size_t end) {
    struct pieces *pieces = (struct pieces *)plan;
    const struct job *kernel = &pieces->kernel;
    const size_t bytes = pieces->words * sizeof(uint32_t);
    memset(pieces->merged, POISON, bytes);
    for (bool single = true; end > first; single = !single) {
        const size_t most = single ? 1 : size_min(end - first, divide_up(kernel->tasks, 4));
        const size_t start = end - random_between(&pieces->seed, 1, most);
        memset(operands->output, POISON, bytes);
        if (kernel->scratch_bytes > 0) {
            memset(operands->scratch, POISON, kernel->scratch_bytes);
        }
        kernel->run(kernel->plan, operands, start, end);
        merge_output(pieces, operands->output);
        end = start;
    }
    memcpy(operands->output, pieces->merged, bytes);
}

convoy_status convoy_cut_into_pieces(struct conv_stages *stages, uint64_t seed,
                                     struct pieces *pieces) {
    const struct conv_problem *part = &stages->kernel_part;
    const size_t words = part->shape.batch * output_image_step(part) -
                         (part->output_stride - part->shape.out_channels);
    *pieces = (struct pieces){stages->kernel, seed, convoy_allocate(words, sizeof(uint32_t)),
                              .words = words};
    stages->kernel.run = run_pieces;
    stages->kernel.plan = pieces;
    stages->kernel.threads = stages->image_threads = 1;
    return pieces->merged ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}
