#include "cli/run/top.h"

#include "cli/run/labels.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/size.h"
#include "frame/scores.h"
#include "frame/style.h"
#include "frame/tensor.h"
#include "frame/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Scores are a row for each item of the batch, as in 1000, 4x1000 or 4x1000x1x1. Zero classes
 * means that the output is something else. */
static size_t count_classes(const convoy_model *model, size_t index) {
    const convoy_tensor *output = convoy_model_output(model, index);
    size_t longest = 0, product = 1;
    for (size_t axis = output->rank > 1; axis < output->rank; axis++) {
        longest = size_max(longest, output->dims[axis]);
        product *= output->dims[axis];
    }
    const bool real = holds_real_numbers(model, index);
    return real && longest == product && longest > 1 && tensor_elements(output) ? longest : 0;
}

static convoy_status fail_without_scores(const convoy_model *model, const char *name) {
    convoy_set_error("--top needs an output%s%s%s that is a row of float scores, such as 1x1000, "
                     "but the model gives:",
                     name ? " named \"" : "", name ? name : "", name ? "\"" : "");
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        const convoy_tensor *output = convoy_model_output(model, i);
        char dims[DIMS_TEXT_BYTES];
        convoy_set_error("%s\n  %s, %s %s", convoy_last_error(), output->name,
                         tensor_type_name(output->type), format_dims(output, dims));
    }
    return CONVOY_INVALID;
}

/* The first that could be scores, unless only a later one has a class for each label. */
static convoy_status find_scores(const convoy_model *model, const char *name,
                                 struct ranking *ranking) {
    const size_t labels = json_array_size(ranking->labels);
    for (size_t i = 0; i < convoy_model_output_count(model); i++) {
        const convoy_tensor *output = convoy_model_output(model, i);
        const size_t classes =
            name && strcmp(name, output->name) != 0 ? 0 : count_classes(model, i);
        if (classes && (!ranking->classes || (classes == labels && ranking->classes != labels))) {
            ranking->output = i;
            ranking->classes = classes;
            ranking->rows = tensor_elements(output) / classes;
        }
    }
    return ranking->classes ? CONVOY_OK : fail_without_scores(model, name);
}

/* Blank lines that no class needs are only spacing. */
static convoy_status check_labels(const char *path, const char *output, struct ranking *ranking) {
    if (json_array_size(ranking->labels) > ranking->classes) {
        for (size_t i = json_array_size(ranking->labels); i-- > 0;) {
            if (json_string_length(json_array_get(ranking->labels, i)) == 0) {
                json_array_remove(ranking->labels, i);
            }
        }
    }
    const size_t count = json_array_size(ranking->labels);
    if (count == ranking->classes) {
        return CONVOY_OK;
    }
    const bool one_apart = count == ranking->classes + 1 || count + 1 == ranking->classes;
    return FAIL(CONVOY_INVALID, "%s has %zu label%s, but the output \"%s\" has %zu classes%s", path,
                count, count == 1 ? "" : "s", output, ranking->classes,
                one_apart ? "; look for a title line, or a background class in only one" : "");
}

convoy_status prepare_ranking(const struct arguments *arguments, const convoy_model *model,
                              size_t shown, struct ranking *ranking) {
    const char *path = option_value(arguments, "labels");
    if (path) {
        TRY(load_labels(path, &ranking->labels));
    }
    TRY(find_scores(model, option_value(arguments, "top-output"), ranking));
    if (path) {
        TRY(check_labels(path, convoy_model_output(model, ranking->output)->name, ranking));
    }
    ranking->shown = size_min(shown, ranking->classes);
    ranking->ranked = convoy_allocate(ranking->rows * ranking->classes, sizeof *ranking->ranked);
    return ranking->ranked ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

static int best_first(const void *a, const void *b) {
    const struct ranked_class *first = a, *second = b;
    if (first->score == second->score) {
        return first->index < second->index ? -1 : 1;
    }
    return first->score > second->score ? -1 : 1;
}

/* The row is sorted. */
static void apply_softmax(struct ranked_class *row, size_t classes) {
    double sum = 0;
    for (size_t i = 0; i < classes; i++) { /* the best may be infinite */
        row[i].probability = row[i].score == row[0].score ? 1 : exp(row[i].score - row[0].score);
        sum += row[i].probability;
    }
    for (size_t i = 0; i < classes; i++) {
        row[i].probability /= sum;
    }
}

convoy_status rank_classes(const struct runner *runner, struct ranking *ranking) {
    const convoy_tensor *output = convoy_model_output(runner->model, ranking->output);
    const size_t classes = ranking->classes;
    for (size_t i = 0; i < ranking->rows * classes; i++) {
        const double score = score_at(runner, ranking->output, i);
        if (isnan(score)) {
            return FAIL(CONVOY_INVALID,
                        "the output \"%s\" is NaN for class %zu of row %zu, so its "
                        "classes have no order",
                        output->name, i % classes, i / classes);
        }
        ranking->ranked[i] = (struct ranked_class){i % classes, score, score};
    }
    for (size_t row = 0; row < ranking->rows; row++) {
        qsort(ranking->ranked + row * classes, classes, sizeof *ranking->ranked, best_first);
        ranking->softmax |= !are_probabilities(runner, ranking->output, row * classes, classes);
    }
    for (size_t row = 0; ranking->softmax && row < ranking->rows; row++) {
        apply_softmax(ranking->ranked + row * classes, classes);
    }
    return CONVOY_OK;
}

/* What --input gave for the row, or null unless each row has a file of its own. */
static const char *row_source(const struct arguments *arguments, const convoy_model *model,
                              const struct ranking *ranking, size_t row) {
    return convoy_model_input_count(model) == 1 && option_uses(arguments, "input") == ranking->rows
               ? option_value_at(arguments, "input", row)
               : NULL;
}

void print_ranking(const struct arguments *arguments, const convoy_model *model,
                   const struct ranking *ranking) {
    print_text("Best of %zu classes in \"%s\", %s\n", ranking->classes,
               convoy_model_output(model, ranking->output)->name,
               ranking->softmax ? "with softmax applied" : "which holds probabilities");
    for (size_t row = 0; row < ranking->rows; row++) {
        const char *source = row_source(arguments, model, ranking, row);
        putchar('\n');
        set_style(stdout, STYLE_BOLD);
        if (source) {
            print_text("%s\n", source);
        } else if (ranking->rows > 1) {
            printf("row %zu\n", row);
        }
        set_style(stdout, STYLE_PLAIN);
        printf("probability %10s %6s%s\n", "score", "class", ranking->labels ? "  label" : "");
        for (size_t i = 0; i < ranking->shown; i++) {
            const struct ranked_class *best = &ranking->ranked[row * ranking->classes + i];
            const char *label = json_string_value(json_array_get(ranking->labels, best->index));
            print_text("%10.2f%% %10.5g %6zu%s%s\n", 100 * best->probability, best->score,
                       best->index, label ? "  " : "", label ? label : "");
        }
    }
}

json_t *ranking_json(const struct arguments *arguments, const convoy_model *model,
                     const struct ranking *ranking) {
    json_t *rows = json_array();
    for (size_t row = 0; row < ranking->rows; row++) {
        json_t *classes = json_array();
        for (size_t i = 0; i < ranking->shown; i++) {
            const struct ranked_class *best = &ranking->ranked[row * ranking->classes + i];
            json_array_append_new(classes,
                                  json_pack("{sI sO? so so}", "class", (json_int_t)best->index,
                                            "label", json_array_get(ranking->labels, best->index),
                                            "score", json_number(best->score), "probability",
                                            json_number(best->probability)));
        }
        json_array_append_new(
            rows, json_pack("{so so sb so}", "input",
                            json_text(row_source(arguments, model, ranking, row)), "output",
                            json_text(convoy_model_output(model, ranking->output)->name), "softmax",
                            ranking->softmax, "classes", classes));
    }
    return rows;
}

void release_ranking(struct ranking *ranking) {
    json_decref(ranking->labels);
    convoy_release(ranking->ranked);
}
