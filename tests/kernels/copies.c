/* The copy and gather kernels, for every size of element, against plain loops over bytes. */
#include "core/random.h"
#include "core/size.h"
#include "dispatch/cpu.h"
#include "kernels/tensor/tensor.h"
#include "tests/kernels/support.h"

#include <stdlib.h>
#include <string.h>

enum {
    RANK = 3,
    ROUNDS = 400
};

static uint64_t seed = 1;

static size_t below(size_t limit) {
    return random_between(&seed, 0, limit - 1);
}

static unsigned char *random_bytes(size_t count) {
    unsigned char *bytes = malloc(count);
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (unsigned char)below(256);
    }
    return bytes;
}

/* Both buffers have their exact size, and the output must equal `expected` in its gaps too. */
struct trial {
    task_fn *const *kernels;
    tensor_needs_fn *const *needs;
    const void *params, *input, *indices;
    const unsigned char *before, *expected;
    size_t output_bytes;
};

/* Runs the tasks in two parts, the later one first. */
static void check(struct trial trial) {
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        if (convoy_cpu_isas() & ISA_BIT(isa)) {
            void *output = memcpy(malloc(trial.output_bytes), trial.before, trial.output_bytes);
            const struct operands operands = {.inputs = {trial.input, trial.indices},
                                              .output = output};
            const size_t tasks = trial.needs[isa](trial.params).tasks, cut = below(tasks);
            trial.kernels[isa](trial.params, &operands, cut, tasks);
            if (cut > 0) {
                trial.kernels[isa](trial.params, &operands, 0, cut);
            }
            assert_memory_equal(output, trial.expected, trial.output_bytes);
            free(output);
        }
    }
}

/* Lays the axes out from `fastest` on, sometimes with gaps. Returns the elements spanned. */
static size_t lay_out(const size_t *dims, size_t fastest, ptrdiff_t *strides) {
    size_t stride = below(6) ? 1 : 2, span = 1;
    for (size_t i = 0; i < RANK; i++) {
        const size_t axis = (fastest + RANK - i) % RANK;
        strides[axis] = (ptrdiff_t)stride;
        span += (dims[axis] - 1) * stride;
        stride = stride * dims[axis] + (below(4) == 0);
    }
    return span;
}

static void check_copy(size_t element) {
    static task_fn *const kernels[ISA_COUNT] = PER_ISA(convoy_copy);
    static tensor_needs_fn *const needs[ISA_COUNT] = PER_ISA(convoy_copy_needs);
    struct copy_params p = {.walk.rank = RANK, .element_bytes = element};
    size_t *dims = p.walk.dims;
    ptrdiff_t *to = p.walk.strides[0], *from = p.walk.strides[1];
    for (size_t axis = 0; axis < RANK; axis++) {
        dims[axis] = 1 + below(axis == 0 ? 2 : below(2) ? 4 : 20);
    }
    dims[1 + below(2)] *= below(4) ? 1 : 70;
    const size_t output_bytes = lay_out(dims, RANK - 1, to) * element;
    unsigned char *input = random_bytes(lay_out(dims, 1 + below(2), from) * element);
    const size_t changed = below((size_t)2 * RANK);
    const unsigned char *start = input;
    if (changed < RANK && below(2)) { /* broadcast */
        from[changed] = 0;
    } else if (changed < RANK) { /* reversed */
        start += (dims[changed] - 1) * (size_t)from[changed] * element;
        from[changed] = -from[changed];
    }

    unsigned char *before = random_bytes(output_bytes);
    unsigned char *expected = memcpy(malloc(output_bytes), before, output_bytes);
    for (size_t i = 0; i < dims[0] * dims[1] * dims[2]; i++) {
        ptrdiff_t source = 0, target = 0;
        for (size_t axis = 0, rest = i; axis < RANK; rest /= dims[axis++]) {
            source += (ptrdiff_t)(rest % dims[axis] * element) * from[axis];
            target += (ptrdiff_t)(rest % dims[axis] * element) * to[axis];
        }
        memcpy(expected + target, start + source, element);
    }
    check((struct trial){kernels, needs, &p, start, NULL, before, expected, output_bytes});
    free(input);
    free(before);
    free(expected);
}

static void copies_move_each_size(void **state) {
    (void)state;
    for (size_t round = 0; round < (size_t)4 * ROUNDS / (quick() ? 10 : 1); round++) {
        check_copy((size_t)1 << round % 4);
    }
}

/* Index 3 is out of range, and gives zeros. */
static void gathers_move_any_number_of_bytes(void **state) {
    (void)state;
    static task_fn *const kernels[ISA_COUNT] = PER_ISA(convoy_gather);
    static tensor_needs_fn *const needs[ISA_COUNT] = PER_ISA(convoy_gather_needs);
    static const int32_t indices[] = {2, -3, 3, 1};
    for (size_t bytes = 1; bytes < 140; bytes++) {
        const struct gather_params p = {.axis = {2, 3, bytes}, .count = COUNT_OF(indices)};
        const size_t slices = 2 * p.count;
        unsigned char *input = random_bytes(6 * bytes), *before = random_bytes(slices * bytes);
        unsigned char *expected = calloc(slices, bytes);
        for (size_t i = 0; i < slices; i++) {
            const int32_t index = indices[i % p.count];
            if (index < 3) {
                memcpy(expected + i * bytes,
                       input + (i / p.count * 3 + (size_t)(index + 3) % 3) * bytes, bytes);
            }
        }
        check((struct trial){kernels, needs, &p, input, indices, before, expected, slices * bytes});
        free(input);
        free(before);
        free(expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_move_each_size),
        cmocka_unit_test(gathers_move_any_number_of_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
