/* Seeded random graphs, run by the library and by a plain evaluator. They reach the combinations of
 * views, fusion, in-place steps and shared buffers that no written test thinks of.
 *
 * Usage: test_graphs_random [FIRST_SEED COUNT] */
#include "tests/graphs/operators.h"
#include "tests/model/trial.h"

#include <math.h>
#include <stdlib.h>

/* A second evaluation disturbs each result about as much as Winograd's rounding does. How far an
 * output then moves shows how much the graph amplifies rounding errors. */
#define NOISE 1e-5
#define NOISE_MARGIN 5
#define TOLERANCE 1e-5 /* beyond that: this much, and this share of the largest magnitude */

static size_t first_seed = 0, seed_count = 1000;
static size_t current_seed;

static grow_fn *choose_operator(struct random_graph *graph) {
#define ROW(function, weight) {function, weight},
    static const struct {
        grow_fn *grow;
        int weight;
    } operators[] = {FOR_EACH_OPERATOR(ROW)};
    grow_fn *chosen = NULL;
    int total = 0;
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        total += operators[i].weight;
        chosen = between(graph, 1, total) <= operators[i].weight ? operators[i].grow : chosen;
    }
    return chosen;
}

static struct axes first_shape(struct random_graph *graph) {
    const bool large = chance(graph, 4); /* enough work for several threads */
    struct axes shape = {.count = 4};
    shape.at[0] = large ? 1 : ONE_OF(graph, 1, 1, 2, 3);
    shape.at[1] = large ? ONE_OF(graph, 16, 24, 32) : ONE_OF(graph, 1, 2, 3, 4, 4, 6, 8, 16, 17);
    shape.at[2] = large ? between(graph, 24, 34) : ONE_OF(graph, 1, 2, 4, 4, 5, 6, 8, 12);
    shape.at[3] = chance(graph, 60) ? shape.at[2] : between(graph, 1, 13);
    return shape;
}

/* Half of the graphs keep to a few operators, which then meet each other more often. */
static void grow(struct random_graph *graph) {
    grow_fn *favourites[5];
    for (size_t i = 0; i < COUNT_OF(favourites); i++) {
        favourites[i] = choose_operator(graph);
    }
    const int loyalty = ONE_OF(graph, 0, 85), nodes = between(graph, 3, 24);
    struct tensor *x = new_input(graph, first_shape(graph));
    while (graph->node_count < nodes && graph->tensor_count < MOST_VALUES - 64) {
        struct tensor *earlier = &graph->tensors[between(graph, 0, graph->tensor_count - 1)];
        x = !earlier->is_weight && chance(graph, 40) ? earlier : x;
        grow_fn *add =
            chance(graph, loyalty) ? favourites[between(graph, 0, 4)] : choose_operator(graph);
        x = add(graph, x);
    }
}

/* Most results that nothing reads, and now and then one that something does. */
static struct axes choose_outputs(struct random_graph *graph) {
    struct axes outputs = {0};
    for (int i = graph->tensor_count - 1; i >= 0 && outputs.count < (int)COUNT_OF(outputs.at);
         i--) {
        const struct tensor *tensor = &graph->tensors[i];
        if (!tensor->is_weight &&
            (outputs.count == 0 || chance(graph, tensor->was_read ? 8 : 90))) {
            outputs.at[outputs.count++] = i;
            add_output(graph, tensor);
        }
    }
    fflush(graph->text);
    fflush(graph->outline);
    return outputs;
}

static convoy_dispatcher_options choose_settings(struct random_graph *graph) {
    static const char *const kernels[] = {"", "", "", "naive", "im2col", "winograd", "direct"};
    static const char *const ceilings[] = {NULL, NULL, "avx2", "generic", "scalar"};
    convoy_dispatcher_options settings = {.size = sizeof settings, .tuning_file = "off"};
    settings.kernel = kernels[between(graph, 0, (int)COUNT_OF(kernels) - 1)];
    settings.isa = ceilings[between(graph, 0, (int)COUNT_OF(ceilings) - 1)];
    if (settings.isa && strcmp(settings.isa, "scalar") == 0 &&
        strcmp(settings.kernel, "winograd") != 0) {
        settings.kernel = "direct"; /* its only other family */
    }
    settings.threads = (size_t)ONE_OF(graph, 1, 2, 3);
    return settings;
}

static bool matches(const convoy_tensor *got, const struct tensor *exact,
                    const struct tensor *disturbed) {
    struct axes shape = {.count = (int)size_min(got->rank, MOST_AXES + 1)};
    for (int axis = 0; axis < shape.count; axis++) {
        shape.at[axis] = (int)got->dims[axis];
    }
    if (!same_axes(shape, exact->shape)) {
        print_error("%s has the shape %s\n", exact->name, as_attribute(shape).text);
        return false;
    }
    double largest = 0, moved = 0;
    for (int i = 0; i < product(shape); i++) {
        largest = fmax(largest, fabs(exact->values[i]));
        moved = fmax(moved, fabs(exact->values[i] - disturbed->values[i]));
    }
    const double limit = TOLERANCE * (1 + largest) + NOISE_MARGIN * moved;
    for (int i = 0; i < product(shape); i++) {
        if (!(fabs(element_at(got, (size_t)i) - exact->values[i]) <= limit)) {
            print_error("%s%s is %.9g, not %.9g within %.2g\n", exact->name,
                        as_attribute(position_of(shape, i)).text, element_at(got, (size_t)i),
                        exact->values[i], limit);
            return false;
        }
    }
    return true;
}

static convoy_model *load(const struct text_model *text, convoy_dispatcher_options settings) {
    convoy_model_options options = {.size = sizeof options};
    convoy_model *model = NULL;
    assert_ok(create_dispatcher(&settings, &options.dispatcher));
    if (convoy_model_load_memory(text->file.data, text->file.size, &options, &model) != CONVOY_OK) {
        print_error("%s\n", convoy_last_error());
    }
    convoy_dispatcher_destroy(options.dispatcher);
    return model;
}

static bool passes(size_t seed) {
    static struct random_graph exact, disturbed;
    open_graph(&exact, seed, 0);
    open_graph(&disturbed, seed, NOISE);
    grow(&exact);
    grow(&disturbed);
    const struct axes outputs = choose_outputs(&exact);
    const convoy_dispatcher_options settings = choose_settings(&exact);
    struct text_model text = text_model("%s", exact.text_bytes);
    convoy_model *model = load(&text, settings);
    bool passed = model != NULL;
    if (model) {
        struct tensors got = run_model(model, &text.inputs);
        for (int i = 0; i < outputs.count; i++) {
            passed &= matches(&got.at[i], &exact.tensors[outputs.at[i]],
                              &disturbed.tensors[outputs.at[i]]);
        }
        release_outputs(&got);
    }
    if (!passed) {
        fprintf(stderr, "Seed %zu, kernel \"%s\", ceiling %s, %zu threads:\n%s\n", seed,
                settings.kernel, settings.isa ? settings.isa : "none", settings.threads,
                exact.outline_bytes);
    }
    convoy_model_destroy(model);
    release_text_model(&text);
    close_graph(&exact);
    close_graph(&disturbed);
    return passed;
}

static void random_graphs_match_a_plain_evaluation(void **state) {
    (void)state;
    size_t failures = 0;
    for (current_seed = first_seed; current_seed < first_seed + seed_count; current_seed++) {
        failures += !passes(current_seed);
    }
    if (failures) {
        fail_msg("%zu of %zu graphs failed", failures, seed_count);
    }
}

/* cmocka calls this after a crash too. */
static int name_unfinished_seed(void **state) {
    (void)state;
    if (current_seed < first_seed + seed_count) {
        fprintf(stderr, "Stopped in the graph of seed %zu\n", current_seed);
    }
    return 0;
}

int main(int argc, char **argv) {
    const char *emulator = getenv("CONVOY_TEST_EMULATOR");
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        seed_count = strtoull(argv[2], NULL, 10);
    } else if (emulator && *emulator) {
        seed_count /= 20;
    }
    if ((argc != 1 && argc != 3) || seed_count == 0) {
        fprintf(stderr, "Usage: %s [FIRST_SEED COUNT]\n", argv[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_graphs_match_a_plain_evaluation)};
    return cmocka_run_group_tests(tests, NULL, name_unfinished_seed);
}
