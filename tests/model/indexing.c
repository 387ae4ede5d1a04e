/* The operators that rank, scan and multiply along an axis, at random sizes around every vector
 * width, against plain loops. The values are few and whole, so ties are common and results exact.
 */
#include "tests/model/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static size_t rounds(void) {
    const char *emulator = getenv("CONVOY_TEST_EMULATOR");
    return emulator && *emulator ? 8 : 80;
}

/* A model whose input is [outer][size][inner], and whose output has `kept` along that axis. */
struct problem {
    size_t outer, size, inner, kept;
    char text[256];
    struct text_model model;
    float *input;
    void *expected;
};

static struct problem random_problem(void) {
    struct problem p = {.inner = random_size(0, 1) ? 1 : random_size(2, 140)};
    p.outer = random_size(1, p.inner == 1 ? 80 : 2);
    p.size = random_size(1, random_size(0, 1) ? 20 : 150);
    if (random_size(0, 7) == 0) { /* a long axis, or more lines than one run of tasks takes */
        const bool long_axis = random_size(0, 1);
        p = (struct problem){.outer = long_axis ? 9 : 2,
                             .size = long_axis ? random_size(500, 600) : 3,
                             .inner = long_axis ? random_size(1, 2) : random_size(1020, 1200)};
    }
    return p;
}

/* Draws the input's elements from `values`. */
static void pose(struct problem *p, const char *node, const char *type, const float *values,
                 size_t value_count) {
    snprintf(p->text, sizeof p->text,
             "input x %zux%zux%zu:~; %s; output y %s/%zux%zux%zu:", p->outer, p->size, p->inner,
             node, type, p->outer, p->kept, p->inner);
    p->model = text_model("%s", p->text);
    p->input = (float *)p->model.inputs.at[0].data;
    for (size_t i = 0; i < p->outer * p->size * p->inner; i++) {
        p->input[i] = values[random_size(0, value_count - 1)];
    }
    p->model.outputs.at[0].data = p->expected =
        calloc(p->outer * p->kept * p->inner, sizeof(int64_t));
}

/* Where position `at` of a line lies, in a tensor that has `size` along the axis. */
static size_t offset(const struct problem *p, size_t size, size_t line, size_t at) {
    return (line / p->inner * size + at) * p->inner + line % p->inner;
}

static void check(struct problem *p) {
    check_text_model(&p->model, p->text);
    release_text_model(&p->model);
    free(p->expected);
}

static bool is_less(float a, float b) {
    return a < b || (isnan(b) && !isnan(a));
}

/* An element's rank is the number of those that beat it. */
static void expect_ranking(const struct problem *p, bool smallest, bool last_wins) {
    for (size_t line = 0; line < p->outer * p->inner; line++) {
        for (size_t i = 0; i < p->size; i++) {
            const float own = p->input[offset(p, p->size, line, i)];
            size_t rank = 0;
            for (size_t k = 0; k < p->size && rank < p->kept; k++) {
                const float other = p->input[offset(p, p->size, line, k)];
                const bool tie = !is_less(own, other) && !is_less(other, own);
                rank += tie ? k != i && (k > i) == last_wins : is_less(other, own) == smallest;
            }
            if (rank < p->kept) {
                ((int64_t *)p->expected)[offset(p, p->kept, line, rank)] = (int64_t)i;
            }
        }
    }
}

static void rankings(void **state) {
    (void)state;
    float values[64] = {NAN, -NAN, INFINITY, -INFINITY, 0.0F, -0.0F};
    for (size_t i = 6; i < COUNT_OF(values); i++) {
        values[i] = (float)i - 30;
    }
    for (size_t round = 0; round < 2 * rounds(); round++) {
        struct problem p = random_problem();
        const bool top_k = round % 2, smallest = random_size(0, 1);
        const bool last_wins = !top_k && random_size(0, 1);
        p.kept = top_k ? random_size(1, size_min(p.size, 30)) : 1;
        char node[96];
        if (top_k) {
            snprintf(node, sizeof node, "TopK x i64/1:%zu -> v y axis=1 largest=%d", p.kept,
                     !smallest);
        } else {
            snprintf(node, sizeof node, "%s x -> y axis=1 select_last_index=%d",
                     smallest ? "ArgMin" : "ArgMax", last_wins);
        }
        const size_t skipped = random_size(0, 1) * 4; /* half have only finite values */
        pose(&p, node, "i64", values + skipped, COUNT_OF(values) - skipped);
        expect_ranking(&p, smallest, last_wins);
        check(&p);
    }
}

static void running_sums(void **state) {
    (void)state;
    static const float values[] = {-3, -1, 1, 2, 5};
    for (size_t round = 0; round < rounds(); round++) {
        struct problem p = random_problem();
        const bool exclusive = round & 1, reverse = round & 2;
        char node[64];
        snprintf(node, sizeof node, "CumSum x i64/:1 -> y exclusive=%d reverse=%d", exclusive,
                 reverse);
        p.kept = p.size;
        pose(&p, node, "f32", values, COUNT_OF(values));
        for (size_t line = 0; line < p.outer * p.inner; line++) {
            float total = 0;
            for (size_t i = 0; i < p.size; i++) {
                const size_t at = offset(&p, p.size, line, reverse ? p.size - 1 - i : i);
                ((float *)p.expected)[at] = total + (exclusive ? 0 : p.input[at]);
                total += p.input[at];
            }
        }
        check(&p);
    }
}

/* Added in single precision, the last total would be 1% too high. */
static void a_long_running_sum_stays_accurate(void **state) {
    (void)state;
    check_text("input x 1:0.1; Expand x i64/1:1000000 -> a; CumSum a i64/:0 -> b;"
               "Gather b i64/:-1 -> y; output y :100000");
}

static void products(void **state) {
    (void)state;
    static const float values[] = {-2, -1, -0.5F, 0.5F, 1, 1, 1, 2};
    for (size_t round = 0; round < rounds(); round++) {
        struct problem p = random_problem();
        p.kept = 1;
        pose(&p, "ReduceProd x i64/1:1 -> y", "f32", values, COUNT_OF(values));
        float *sizes = calloc(p.outer * p.inner, sizeof *sizes); /* zeros: it must be exact */
        for (size_t line = 0; line < p.outer * p.inner; line++) {
            float *product = (float *)p.expected + line;
            *product = 1;
            for (size_t i = 0; i < p.size; i++) {
                *product *= p.input[offset(&p, p.size, line, i)];
            }
        }
        check_text_model_closely(&p.model, sizes, p.text);
        free(sizes);
        check(&p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rankings),
        cmocka_unit_test(running_sums),
        cmocka_unit_test(a_long_running_sum_stays_accurate),
        cmocka_unit_test(products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
