/* The descriptors of oneDNN's benchdnn, such as g1mb1_ic64oc64_ih56oh56kh3sh1dh0ph1n"name". As
 * there, the batch is 2 unless it is given, a dilation counts the gaps, a height alone makes a
 * square, a width alone makes one row, and an output size implies the padding. Fusion may follow,
 * as it follows a SHAPE. */
#include "core/error.h"
#include "core/size.h"
#include "core/text.h"
#include "study/layers/parts.h"

#include <stdio.h>
#include <string.h>

#define ABSENT (-1LL)

enum quantity {
    INPUT,
    OUTPUT,
    FILTER,
    STRIDE,
    PADDING,
    GAPS,
    QUANTITY_COUNT
};

/* The keys of one axis are in the order of enum quantity. */
enum key {
    HEIGHT = 0,
    WIDTH = HEIGHT + QUANTITY_COUNT,
    DEPTH = WIDTH + QUANTITY_COUNT,
    GROUPS = DEPTH + QUANTITY_COUNT,
    BATCH,
    CHANNELS,
    OUT_CHANNELS,
    KEY_COUNT
};

static const char *const keys[KEY_COUNT] = {"ih", "oh", "kh", "sh", "ph", "dh", "iw", "ow",
                                            "kw", "sw", "pw", "dw", "id", "od", "kd", "sd",
                                            "pd", "dd", "g",  "mb", "ic", "oc"};

struct axis {
    long long input, filter, stride, dilation, before, after;
};

/* Moves past a key, its number and any underscores. KEY_COUNT if there is none. */
static size_t read_entry(const char **text, size_t *value) {
    for (size_t key = 0; key < KEY_COUNT; key++) {
        const size_t length = strlen(keys[key]);
        if (strncasecmp(*text, keys[key], length) != 0) {
            continue;
        }
        const char *number = *text + length;
        if (*number >= '0' && *number <= '9' && convoy_read_size(&number, value)) {
            *text = number + strspn(number, "_");
            return key;
        }
    }
    return KEY_COUNT;
}

bool convoy_is_descriptor(const char *text) {
    size_t entries = 0, value;
    while (read_entry(&text, &value) != KEY_COUNT) {
        entries++;
    }
    return entries >= 3;
}

static long long or_else(long long value, long long otherwise) {
    return value == ABSENT ? otherwise : value;
}

static bool is_given(const long long *values) {
    bool given = false;
    for (size_t i = 0; i < QUANTITY_COUNT; i++) {
        given |= values[i] != ABSENT;
    }
    return given;
}

static convoy_status read_axis(const long long *all, enum key first, struct axis *axis) {
    const long long *values = all + first;
    *axis = (struct axis){.input = values[INPUT],
                          .filter = values[FILTER],
                          .stride = or_else(values[STRIDE], 1),
                          .dilation = or_else(values[GAPS], 0) + 1};
    if (axis->input < 1 || axis->filter < 1 || axis->stride < 1) {
        return FAIL(CONVOY_INVALID, "%s, %s and %s must be at least 1", keys[first + INPUT],
                    keys[first + FILTER], keys[first + STRIDE]);
    }
    axis->before = axis->after = or_else(values[PADDING], 0);
    if (values[OUTPUT] == ABSENT) {
        return CONVOY_OK;
    }
    /* Any padding from `least` up to one stride more gives that output. */
    const long long least =
        (values[OUTPUT] - 1) * axis->stride + (axis->filter - 1) * axis->dilation + 1 - axis->input;
    axis->before = or_else(values[PADDING], least > 0 ? least / 2 : 0);
    const long long after = least - axis->before;
    if (after + axis->stride <= 0) {
        return FAIL(CONVOY_INVALID, "%s%lld is too small for the input", keys[first + OUTPUT],
                    values[OUTPUT]);
    }
    const bool even = axis->before >= after && axis->before < after + axis->stride;
    axis->after = even ? axis->before : after > 0 ? after : 0;
    return CONVOY_OK;
}

/* Leaves `*text` at the name or the fusion, if there is either. */
static convoy_status read_values(const char **text, long long values[KEY_COUNT]) {
    for (size_t key = 0; key < KEY_COUNT; key++) {
        values[key] = ABSENT;
    }
    size_t key, value;
    while ((key = read_entry(text, &value)) != KEY_COUNT) {
        if (values[key] != ABSENT || value > MAX_IMAGE_FLOATS / 2) {
            return FAIL(CONVOY_INVALID, "%s is %s", keys[key],
                        values[key] == ABSENT ? "too large" : "given twice");
        }
        values[key] = (long long)value;
    }
    if (ascii_lower(**text) != 'n' && !strchr(",#", *convoy_skip_blanks(*text))) {
        return FAIL(CONVOY_INVALID, "cannot read \"%.40s\"", *text);
    }
    if (values[CHANNELS] == ABSENT || values[OUT_CHANNELS] == ABSENT) {
        return FAIL(CONVOY_INVALID, "it needs ic and oc");
    }
    return is_given(values + DEPTH) ? FAIL(CONVOY_UNSUPPORTED, "convoy has no 3-D convolutions")
                                    : CONVOY_OK;
}

/* n"name", or nname. Returns what follows it. */
static const char *read_name(const char *text, char name[TYPED_SHAPE_BYTES]) {
    name[0] = '\0';
    if (ascii_lower(*text) != 'n') {
        return text;
    }
    const bool quoted = text[1] == '"';
    text += 1 + quoted;
    const size_t length = strcspn(text, quoted ? "\"" : " ,#");
    snprintf(name, TYPED_SHAPE_BYTES, "%.*s", (int)size_min(length, TYPED_SHAPE_BYTES), text);
    return text + length + (text[length] == '"');
}

static convoy_status add(struct layer_list *list, const char *name, const char *text) {
    long long values[KEY_COUNT];
    TRY(read_values(&text, values));
    struct axis y = {.input = 1, .filter = 1, .stride = 1, .dilation = 1}, x;
    const bool has_width = is_given(values + WIDTH);
    if (is_given(values + HEIGHT) || !has_width) {
        TRY(read_axis(values, HEIGHT, &y));
    }
    TRY(read_axis(values, has_width ? WIDTH : HEIGHT, &x));

    char shape[TYPED_SHAPE_BYTES], own_name[TYPED_SHAPE_BYTES];
    const char *fusion = convoy_skip_blanks(read_name(text, own_name));
    const size_t fusion_length = *fusion == ',' ? strcspn(fusion, "#") : 0;
    if (fusion_length > TYPED_SHAPE_BYTES / 2) {
        return FAIL(CONVOY_INVALID, "its fusion is too long");
    }
    snprintf(shape, sizeof shape,
             "%lldx%lldx%lldx%lld,k=%lld,f=%lldx%lld,s=%lldx%lld,p=%lldx%lldx%lldx%lld,"
             "d=%lldx%lld,g=%lld%.*s",
             or_else(values[BATCH], 2), values[CHANNELS], y.input, x.input, values[OUT_CHANNELS],
             y.filter, x.filter, y.stride, x.stride, y.before, x.before, y.after, x.after,
             y.dilation, x.dilation, or_else(values[GROUPS], 1), (int)fusion_length, fusion);
    return convoy_add_sweep(list, name && *name ? name : own_name, shape);
}

convoy_status convoy_add_descriptor(struct layer_list *list, const char *name, const char *text) {
    const convoy_status status = add(list, name, text);
    return status == CONVOY_OK
               ? status
               : FAIL(status, "descriptor \"%.200s\": %s", text, convoy_last_error());
}
