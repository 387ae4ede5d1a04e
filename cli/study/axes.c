#include "cli/study/axes.h"

#include "core/size.h"

#include <stdarg.h>
#include <string.h>

#define NUMBER(member, name)                                                                       \
    { name, offsetof(convoy_conv_shape, member) }

/* One that the earlier ones decide is tied to them, and is no axis. */
static const struct parameter {
    const char *name;
    size_t offset;
} parameters[] = {
    NUMBER(batch, "batch"),
    NUMBER(channels, "channels"),
    NUMBER(height, "height"),
    NUMBER(width, "width"),
    NUMBER(out_channels, "output channels"),
    NUMBER(filter_height, "filter height"),
    NUMBER(filter_width, "filter width"),
    NUMBER(stride_y, "vertical stride"),
    NUMBER(stride_x, "horizontal stride"),
    NUMBER(dilation_y, "vertical dilation"),
    NUMBER(dilation_x, "horizontal dilation"),
    NUMBER(groups, "groups"),
    NUMBER(pad_top, "top padding"),
    NUMBER(pad_left, "left padding"),
    NUMBER(pad_bottom, "bottom padding"),
    NUMBER(pad_right, "right padding"),
};

/* Sets of parameters are bits. The last is the fusion, which is no number. */
enum {
    FUSION = COUNT_OF(parameters),
    FIRST_PADDING = FUSION - 4
};

static const convoy_study_row *row_of(const struct results *results, size_t layer) {
    return results->layers[layer].rows;
}

static size_t value_of(const convoy_study_row *row, size_t parameter) {
    size_t value;
    memcpy(&value, (const char *)&row->numbers + parameters[parameter].offset, sizeof value);
    return value;
}

static bool agree(const convoy_study_row *a, const convoy_study_row *b, unsigned set) {
    for (size_t i = 0; i < FUSION; i++) {
        if (set >> i & 1 && value_of(a, i) != value_of(b, i)) {
            return false;
        }
    }
    return !(set >> FUSION & 1) || strcmp(a->fusion, b->fusion) == 0;
}

static size_t first_that_agrees(const struct results *results, size_t layer, unsigned set) {
    size_t first = 0;
    while (!agree(row_of(results, first), row_of(results, layer), set)) {
        first++;
    }
    return first;
}

static size_t count_combinations(const struct results *results, unsigned set) {
    size_t count = 0;
    for (size_t layer = 0; layer < results->count; layer++) {
        count += first_that_agrees(results, layer, set) == layer;
    }
    return count;
}

static bool has_own_names(const struct results *results) {
    bool all_unnamed = true, all_alike = true;
    for (size_t layer = 0; layer < results->count; layer++) {
        const convoy_study_row *row = row_of(results, layer);
        all_unnamed &= strcmp(row->layer, row->shape) == 0;
        all_alike &= strcmp(row->layer, row_of(results, 0)->layer) == 0;
    }
    return !all_unnamed && !all_alike;
}

__attribute__((format(printf, 2, 3))) static void append(char text[AXIS_TEXT_BYTES],
                                                         const char *format, ...) {
    const size_t used = strlen(text);
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, AXIS_TEXT_BYTES - used, format, values);
    va_end(values);
}

static void write_title(const struct results *results, size_t along, struct sweep_axes *axes) {
    size_t followers = 0;
    snprintf(axes->title, sizeof axes->title, "%s", parameters[along].name);
    for (size_t i = 0; i < FIRST_PADDING; i++) {
        if (i != along &&
            count_combinations(results, axes->panel_axes | 1U << i) > axes->panel_count) {
            append(axes->title, "%s%s", followers++ ? ", " : " (and with it ", parameters[i].name);
        }
    }
    append(axes->title, "%s", followers ? ")" : "");
}

bool find_axes(const struct results *results, struct sweep_axes *axes) {
    unsigned set = 0;
    size_t combinations = 1, along = FUSION, most_values = 1;
    for (size_t i = 0; i <= FUSION; i++) {
        const size_t with_it = count_combinations(results, set | 1U << i);
        if (with_it > combinations) {
            const size_t values = count_combinations(results, 1U << i);
            set |= 1U << i;
            combinations = with_it;
            along = i < FUSION && values > most_values ? i : along;
            most_values = size_max(most_values, values);
        }
    }
    if (along == FUSION || has_own_names(results)) {
        return false;
    }
    axes->panel_axes = set & ~(1U << along);
    axes->panel_count = 0;
    for (size_t layer = 0; layer < results->count; layer++) {
        const size_t first = first_that_agrees(results, layer, axes->panel_axes);
        axes->panel[layer] = first == layer ? axes->panel_count++ : axes->panel[first];
        axes->x[layer] = value_of(row_of(results, layer), along);
    }
    write_title(results, along, axes);
    return 2 * axes->panel_count <= combinations;
}

void describe_panel(const struct results *results, const struct sweep_axes *axes, size_t layer,
                    char text[AXIS_TEXT_BYTES]) {
    const convoy_study_row *row = row_of(results, layer);
    text[0] = '\0';
    for (size_t i = 0; i < FUSION; i++) {
        if (axes->panel_axes >> i & 1) {
            append(text, "%s%s %zu", *text ? ", " : "", parameters[i].name, value_of(row, i));
        }
    }
    if (axes->panel_axes >> FUSION & 1) {
        append(text, "%s%s", *text ? ", " : "", *row->fusion ? row->fusion : "no fusion");
    }
}
