#include "dispatch/check/search.h"

#include "core/error.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/check/isolate.h"
#include "dispatch/check/random_request.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"
#include "dispatch/plugin_row.h"

#include <math.h>

enum {
    LEAST_DRAWS = 2000,   /* in one class, before giving up on it */
    MOST_DRAWS = 1000000, /* the same, for the choosiest kernel */
    PATIENCE_SECONDS = 120,
    /* If the kernel takes no cheap shape in a class, it gets the cheapest of this many. */
    SHAPES_COMPARED = 40,
    FUSION_DRAWS = 4000, /* the rarest kind comes once in about 300 */
    AMPLE_OUTPUTS = 2000 /* so that some reach a clamp's upper limit */
};

#define CHEAP_SMALL_CASE 3e6
#define CHEAP_LARGE_CASE 2e7

struct search {
    const struct conv_kernel *kernel;
    size_t accepted;
    uint64_t next[SIZE_CLASS_COUNT]; /* each class's next index */
    uint64_t asking;                 /* the seed that the kernel is being asked about */
    size_t draws, takers;            /* so far, in all classes */
    convoy_conv_shape shape;         /* of the fusion cases */
    struct found_cases found;
};

/* A clamp, an activation or a pool can hide a wrong output. So a plugin's cases go without, but
 * for those that are there to test its fusion. */
static bool hides_faults(const struct conv_kernel *kernel, const struct conv_problem *problem) {
    return kernel->family == FAMILY_PLUGIN &&
           (has_pool(problem) || has_clamp(problem->epilogue.clamp) ||
            has_activation(&problem->epilogue));
}

static bool is_accepted(struct search *search, const convoy_conv_shape *shape) {
    struct conv_request request;
    struct conv_plan plan;
    return convoy_random_request_of(search->kernel->type, shape, search->asking, &request) ==
               CONVOY_OK &&
           !hides_faults(search->kernel, &request.problem) &&
           !convoy_plan_conv(search->kernel, &request, search->kernel->isa, &plan);
}

/* A kernel that takes many shapes, but none for a long time in this class, takes none there. */
static size_t draws_allowed(const struct search *search) {
    if (search->takers == 0) {
        return MOST_DRAWS;
    }
    return size_min(LEAST_DRAWS + 100 * search->draws / search->takers, MOST_DRAWS);
}

/* Adds the next case of one class. False if there is none. */
static bool find_case(struct search *search, enum size_class size) {
    const double cheap = size == SIZE_SMALL ? CHEAP_SMALL_CASE : CHEAP_LARGE_CASE;
    const size_t allowed = draws_allowed(search);
    double lowest_cost = INFINITY;
    uint64_t cheapest = 0;
    size_t draws = 0;
    size_t takers = 0;
    for (; draws < allowed && takers < SHAPES_COMPARED && lowest_cost > cheap; draws++) {
        search->asking = seed_in_class(size, search->next[size]++);
        const convoy_conv_shape shape = convoy_shape_of_seed(search->asking);
        if (is_accepted(search, &shape)) {
            takers++;
            cheapest = convoy_checking_cost(&shape) < lowest_cost ? search->asking : cheapest;
            lowest_cost = fmin(lowest_cost, convoy_checking_cost(&shape));
        }
    }
    if (takers > 0) {
        search->draws += draws;
        search->takers += takers;
        search->found.seeds[search->found.count++] = cheapest;
    }
    return takers > 0;
}

/* Below FUSION_KINDS, and 0 for none. An activation that is alone is a kind of its own. */
static unsigned fusion_kind(const struct conv_problem *problem) {
    const struct epilogue *epilogue = &problem->epilogue;
    const bool clamps = has_clamp(epilogue->clamp);
    if (problem->input_layout == CONVOY_NCHW) {
        return 32;
    }
    if (has_activation(epilogue) && !epilogue->residual && !clamps) {
        return 32 + epilogue->activation.kind % 32;
    }
    return epilogue->residual | clamps << 1 | (epilogue->clamp.max < INFINITY) << 2 |
           has_activation(epilogue) << 3 | has_pool(problem) << 4;
}

/* Tries the seeds that share a shape with the one that was asked about last. */
static void find_fusion_cases(void *data) {
    struct search *search = data;
    uint64_t kinds = 1;
    for (size_t draw = 0; draw < FUSION_DRAWS; draw++) {
        struct conv_request request;
        struct conv_plan plan;
        search->asking += SHAPE_PERIOD;
        if (convoy_random_request(&search->shape, search->asking, &request) == CONVOY_OK &&
            !convoy_plan_conv(search->kernel, &request, search->kernel->isa, &plan) &&
            !plan.stages.passes && !(kinds >> fusion_kind(&request.problem) & 1)) {
            kinds |= (uint64_t)1 << fusion_kind(&request.problem);
            search->found.seeds[search->found.count++] = search->asking;
        }
    }
}

/* The cheapest that has ample outputs, or else the cheapest. */
static uint64_t seed_for_fusion(const struct found_cases *found) {
    uint64_t best = 0;
    double lowest_cost = INFINITY;
    for (size_t i = 0; i < found->count; i++) {
        const convoy_conv_shape shape = convoy_shape_of_seed(found->seeds[i]);
        struct conv_request plain;
        const bool ample = convoy_random_request(&shape, 0, &plain) == CONVOY_OK &&
                           batch_output_floats(&plain.problem) >= AMPLE_OUTPUTS;
        const double cost = convoy_checking_cost(&shape) + (ample ? 0 : 10 * CHEAP_LARGE_CASE);
        best = cost < lowest_cost ? found->seeds[i] : best;
        lowest_cost = fmin(lowest_cost, cost);
    }
    return best;
}

static void search_in_child(void *data) {
    struct search *search = data;
    struct found_cases *found = &search->found;
    while (find_case(search, SIZE_SMALL) && search->accepted + found->count < ENOUGH_CASES) {
    }
    const size_t small = found->count;
    bool exhausted[SIZE_CLASS_COUNT] = {false};
    for (size_t round = 0; round < ENOUGH_LARGE_CASES && !found->enough; round++) {
        for (size_t size = SIZE_SMALL + 1; size < SIZE_CLASS_COUNT; size++) {
            exhausted[size] = exhausted[size] || !find_case(search, size);
        }
        found->enough = search->accepted + found->count >= ENOUGH_CASES ||
                        found->count - small >= ENOUGH_LARGE_CASES;
    }
    if (convoy_plugin_has_tasks(search->kernel) && found->count > 0) {
        search->asking = seed_for_fusion(found);
        search->shape = convoy_shape_of_seed(search->asking);
        find_fusion_cases(search);
    }
}

static convoy_status isolate_search(void (*find)(void *), struct search *search,
                                    struct found_cases *found) {
    char death[DEATH_TEXT_BYTES];
    TRY(convoy_isolate(find, search, sizeof *search, PATIENCE_SECONDS, death));
    *found = search->found;
    if (death[0]) {
        found->seeds[found->count++] = search->asking;
    }
    return CONVOY_OK;
}

convoy_status convoy_find_cases(const struct conv_kernel *kernel, uint64_t start, size_t accepted,
                                struct found_cases *found) {
    struct search search = {.kernel = kernel, .accepted = accepted};
    for (size_t size = 0; size < SIZE_CLASS_COUNT; size++) {
        search.next[size] = random_bits(&start) % SEEDS_PER_CLASS;
    }
    return isolate_search(search_in_child, &search, found);
}

convoy_status convoy_find_fusion_cases(const struct conv_kernel *kernel,
                                       const convoy_conv_shape *shape, struct found_cases *found) {
    struct search search = {.kernel = kernel, .shape = *shape};
    *found = search.found;
    return convoy_plugin_has_tasks(kernel) ? isolate_search(find_fusion_cases, &search, found)
                                           : CONVOY_OK;
}
