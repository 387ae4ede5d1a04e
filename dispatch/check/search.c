#include "dispatch/check/search.h"

#include "core/error.h"
#include "core/random.h"
#include "core/size.h"
#include "dispatch/check/isolate.h"
#include "dispatch/check/random_request.h"
#include "dispatch/kernel_list.h"
#include "dispatch/plan.h"

#include <math.h>

enum {
    LEAST_DRAWS = 2000,   /* in one class, before giving up on it */
    MOST_DRAWS = 1000000, /* the same, for the choosiest kernel */
    PATIENCE_SECONDS = 120,
    /* If the kernel takes no cheap shape in a class, it gets the cheapest of this many. */
    SHAPES_COMPARED = 40
};

#define CHEAP_SMALL_CASE 3e6
#define CHEAP_LARGE_CASE 2e7

struct search {
    const struct conv_kernel *kernel;
    size_t accepted;
    uint64_t next[SIZE_CLASS_COUNT]; /* each class's next index */
    uint64_t asking;                 /* the seed that the kernel is being asked about */
    size_t draws, takers;            /* so far, in all classes */
    struct found_cases found;
};

/* A clamp, an activation or a pool can hide a wrong output. A plugin fuses none of them, so its
 * cases go without.
 */
static bool hides_faults(const struct conv_kernel *kernel, const struct conv_problem *problem) {
    return kernel->family == FAMILY_PLUGIN &&
           (has_pool(problem) || has_clamp(problem->epilogue.clamp) ||
            has_activation(&problem->epilogue));
}

static bool is_accepted(struct search *search, const convoy_conv_shape *shape) {
    struct conv_request request;
    struct conv_plan plan;
    return convoy_random_request(shape, search->asking, &request) == CONVOY_OK &&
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
}

convoy_status convoy_find_cases(const struct conv_kernel *kernel, uint64_t start, size_t accepted,
                                struct found_cases *found) {
    struct search search = {.kernel = kernel, .accepted = accepted};
    for (size_t size = 0; size < SIZE_CLASS_COUNT; size++) {
        search.next[size] = random_bits(&start) % SEEDS_PER_CLASS;
    }
    char death[DEATH_TEXT_BYTES];
    TRY(convoy_isolate(search_in_child, &search, sizeof search, PATIENCE_SECONDS, death));
    *found = search.found;
    if (death[0]) {
        found->seeds[found->count++] = search.asking;
    }
    return CONVOY_OK;
}
