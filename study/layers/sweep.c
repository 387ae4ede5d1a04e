/* Braces hold a list, as in {16,32,64} or {relu,swish}. An item may be a range: {1..4}, with a step
 * {16..64..16}, or with a factor {16..256*2}. */
#include "convoy/study.h"
#include "core/error.h"
#include "core/size.h"
#include "core/text.h"
#include "study/layers/parts.h"

#include <stdio.h>
#include <string.h>

enum {
    NUMBER_BYTES = 24
};

/* One item between braces. */
struct item {
    const char *text;
    size_t length;
    size_t count; /* of its values */
    bool is_range;
    size_t first, step, factor;
};

static bool take(const char **text, const char *symbol) {
    const bool found = strncmp(*text, symbol, strlen(symbol)) == 0;
    *text = found ? convoy_skip_blanks(*text + strlen(symbol)) : *text;
    return found;
}

static bool take_number(const char **text, size_t *number) {
    const bool found = convoy_read_size(text, number) && *number < SIZE_MAX;
    *text = convoy_skip_blanks(*text);
    return found;
}

static bool read_range(struct item *item) {
    const char *text = convoy_skip_blanks(item->text);
    size_t last;
    if (!take_number(&text, &item->first) || !take(&text, "..") || !take_number(&text, &last) ||
        last < item->first) {
        return false;
    }
    if (take(&text, "*")) {
        if (!take_number(&text, &item->factor) || item->factor < 2 || item->first == 0) {
            return false;
        }
        for (size_t next = item->first; (next = size_mul(next, item->factor)) <= last;) {
            item->count++;
        }
    } else {
        if (take(&text, "..") && (!take_number(&text, &item->step) || item->step == 0)) {
            return false;
        }
        item->count += (last - item->first) / item->step;
    }
    return text == item->text + item->length;
}

/* Reads the item after the brace or comma at `*text`, and moves to the one that ends it. */
static convoy_status read_item(const char **text, struct item *item) {
    *item = (struct item){.text = *text + 1, .count = 1, .step = 1, .factor = 1};
    item->length = strcspn(item->text, "{,}");
    *text = item->text + item->length;
    if (**text != ',' && **text != '}') {
        return FAIL(CONVOY_INVALID, "a { lacks its }");
    }
    item->is_range = memmem(item->text, item->length, "..", 2) != NULL;
    if (item->is_range && !read_range(item)) {
        return FAIL(CONVOY_INVALID,
                    "\"%.*s\" should be a rising range, as in 1..4, 16..64..16 or 16..256*2",
                    (int)size_min(item->length, TYPED_SHAPE_BYTES), item->text);
    }
    return CONVOY_OK;
}

/* Moves past the braces at `*text`. */
static convoy_status count_values(const char **text, size_t *count) {
    for (*count = 0; **text != '}';) {
        struct item item;
        TRY(read_item(text, &item));
        *count = size_add(*count, item.count);
    }
    ++*text;
    return CONVOY_OK;
}

static convoy_status count_layers(const char *sweep, size_t *count) {
    for (*count = 1; (sweep = strchr(sweep, '{'));) {
        size_t values;
        TRY(count_values(&sweep, &values));
        *count = size_mul(*count, values);
    }
    return CONVOY_OK;
}

static convoy_status append(char shape[TYPED_SHAPE_BYTES], const char *text, size_t length) {
    const size_t used = strlen(shape);
    if (length >= TYPED_SHAPE_BYTES - used) {
        return FAIL(CONVOY_INVALID, "a SHAPE is longer than %d characters", TYPED_SHAPE_BYTES - 1);
    }
    memcpy(shape + used, text, length);
    shape[used + length] = '\0';
    return CONVOY_OK;
}

static convoy_status append_value(char shape[TYPED_SHAPE_BYTES], const char *braces, size_t index) {
    struct item item = {0};
    do {
        index -= item.count;
        TRY(read_item(&braces, &item));
    } while (index >= item.count);
    if (!item.is_range) {
        return append(shape, item.text, item.length);
    }
    size_t value = item.first;
    for (size_t i = 0; i < index; i++) {
        value = item.factor > 1 ? value * item.factor : value + item.step;
    }
    char number[NUMBER_BYTES];
    return append(shape, number, (size_t)snprintf(number, sizeof number, "%zu", value));
}

/* Writes one of the sweep's `count` SHAPEs. */
static convoy_status expand(const char *sweep, size_t index, size_t count,
                            char shape[TYPED_SHAPE_BYTES]) {
    shape[0] = '\0';
    for (const char *braces; (braces = strchr(sweep, '{'));) {
        TRY(append(shape, sweep, (size_t)(braces - sweep)));
        size_t values;
        sweep = braces;
        TRY(count_values(&sweep, &values));
        values = size_max(values, 1); /* as it is already, but an analyser cannot tell */
        count = size_max(count / values, 1);
        TRY(append_value(shape, braces, index / count % values));
    }
    return append(shape, sweep, strlen(sweep));
}

convoy_status convoy_add_sweep(struct layer_list *list, const char *name, const char *sweep) {
    size_t count;
    if (count_layers(sweep, &count) != CONVOY_OK) {
        return FAIL(CONVOY_INVALID, "sweep \"%.200s\": %s", sweep, convoy_last_error());
    }
    if (count > CONVOY_STUDY_MOST_LAYERS) {
        return FAIL(CONVOY_INVALID,
                    "sweep \"%.200s\" has %s%zu layers, but a study takes at most %d", sweep,
                    count == SIZE_MAX ? "over " : "", count, CONVOY_STUDY_MOST_LAYERS);
    }
    for (size_t i = 0; i < count; i++) {
        char shape[TYPED_SHAPE_BYTES];
        TRY(expand(sweep, i, count, shape));
        TRY(convoy_add_layer(list, name, shape));
    }
    return CONVOY_OK;
}
