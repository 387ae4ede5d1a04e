#include "cli/tune/race.h"

#include "dispatch/conv.h"
#include "dispatch/kernel_list.h"
#include "frame/runner.h"
#include "frame/style.h"
#include "frame/text.h"

enum {
    BAR_CELLS = 18
};

static bool leads_its_family(const struct choice *choice, size_t place) {
    for (size_t ahead = 0; ahead < place; ahead++) {
        if (choice->candidates[ahead].kernel->family == choice->candidates[place].kernel->family) {
            return false;
        }
    }
    return true;
}

static void print_race(const convoy_layer *layer, enum race_detail detail) {
    const struct choice *choice = &layer->conv->choice;
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    set_style(stdout, STYLE_BOLD);
    print_text("\n%s", layer->name);
    set_style(stdout, STYLE_FAINT);
    printf("  %s  %s\n", layer->operators,
           convoy_conv_shape_format(&layer->conv->plan.whole.shape, shape));
    set_style(stdout, STYLE_PLAIN);
    if (choice->candidate_count == 0) {
        print_text("  * %s (%s)\n", layer->kernel, convoy_origin_name(choice->origin));
    }
    for (size_t place = 0; place < choice->candidate_count; place++) {
        const struct timed_kernel *candidate = &choice->candidates[place];
        if (detail == EVERY_CANDIDATE || leads_its_family(choice, place)) {
            const bool chosen = candidate->kernel == layer->conv->plan.kernel;
            const double slowdown = candidate->median_us / choice->candidates[0].median_us;
            set_style(stdout, chosen ? STYLE_GOOD : STYLE_PLAIN);
            print_text("  %c %-28s %9.2f us ", chosen ? '*' : ' ', candidate->kernel->name,
                       candidate->median_us);
            if (place == 0) {
                printf("%14s", "fastest");
            } else {
                printf("%6.1fx slower", slowdown);
            }
            print_bar(stdout, 1 / slowdown, BAR_CELLS);
            set_style(stdout, STYLE_PLAIN);
            putchar('\n');
        }
    }
}

void print_races(const convoy_model *model, enum race_detail detail) {
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = whole_layer_at(model, i);
        if (layer && layer->conv) {
            print_race(layer, detail);
        }
    }
}

static json_t *race_json(const convoy_layer *layer) {
    const struct choice *choice = &layer->conv->choice;
    json_t *candidates = json_array();
    for (size_t place = 0; place < choice->candidate_count; place++) {
        const struct timed_kernel *candidate = &choice->candidates[place];
        json_array_append_new(candidates,
                              json_pack("{so ss so}", "kernel", json_text(candidate->kernel->name),
                                        "family", convoy_family_name(candidate->kernel),
                                        "median_us", json_number(candidate->median_us)));
    }
    char shape[CONVOY_SHAPE_TEXT_BYTES];
    return json_pack("{so ss ss so ss so}", "name", json_text(layer->name), "operators",
                     layer->operators, "shape",
                     convoy_conv_shape_format(&layer->conv->plan.whole.shape, shape), "kernel",
                     json_text(layer->kernel), "origin", convoy_origin_name(choice->origin),
                     "candidates", candidates);
}

json_t *races_json(const convoy_model *model) {
    json_t *layers = json_array();
    for (size_t i = 0; i < convoy_model_layer_count(model); i++) {
        const convoy_layer *layer = whole_layer_at(model, i);
        if (layer && layer->conv) {
            json_array_append_new(layers, race_json(layer));
        }
    }
    return layers;
}
