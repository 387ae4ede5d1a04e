/* A tie makes one number of a SHAPE follow another, so that a sweep moves both. Anything that is
 * not a tie is left as it is, for the reader of SHAPEs to judge. */
#include "core/error.h"
#include "core/size.h"
#include "core/text.h"
#include "study/layers/parts.h"

#include <stdio.h>
#include <string.h>

enum {
    TIED_ITEM_BYTES = 96
};

static bool take_letter(const char **text, char letter) {
    const char *next = convoy_skip_blanks(*text);
    if (ascii_lower(*next) != letter) {
        return false;
    }
    *text = convoy_skip_blanks(next + 1);
    return true;
}

static bool take_times(const char **text) {
    const char *next = convoy_skip_blanks(*text);
    if (strncmp(next, "\xC3\x97", 2) == 0) { /* the times sign */
        *text = convoy_skip_blanks(next + 2);
        return true;
    }
    return take_letter(text, 'x');
}

static bool ends_item(const char *text) {
    text = convoy_skip_blanks(text);
    return *text == ',' || *text == '\0';
}

/* What follows "KEY=" at the start of `item`, or null. */
static const char *value_of(const char *item, char key) {
    return take_letter(&item, key) && take_letter(&item, '=') ? item : NULL;
}

/* Reads "f=3" or "f=1x7" from wherever it is in the SHAPE. Both stay 1 without it. */
static void read_pair(const char *shape, char key, size_t pair[2]) {
    pair[0] = pair[1] = 1;
    for (const char *comma = shape; (comma = strchr(comma, ',')); comma++) {
        const char *value = value_of(comma + 1, key);
        if (value && convoy_read_size(&value, &pair[0]) &&
            !(take_times(&value) && convoy_read_size(&value, &pair[1]))) {
            pair[1] = pair[0];
        }
    }
}

/* Reads up to the width, which it writes if it is tied. */
static void tie_width(const char *shape, size_t *channels, char tied[TIED_ITEM_BYTES]) {
    size_t sizes[3];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (!convoy_read_size(&shape, &sizes[i]) || !take_times(&shape)) {
            return;
        }
    }
    *channels = sizes[1];
    if (take_letter(&shape, 'h') && ends_item(shape)) {
        snprintf(tied, TIED_ITEM_BYTES, "%zux%zux%zux%zu", sizes[0], sizes[1], sizes[2], sizes[2]);
    }
}

/* c, 4c, 4*c, c*4, c/2 or 3c/2. */
static convoy_status tie_to_channels(const char *item, char key, size_t channels,
                                     char tied[TIED_ITEM_BYTES]) {
    const char *value = value_of(item, key);
    size_t before = 1, after = 1, divisor = 1;
    if (value && *value >= '0' && *value <= '9' && convoy_read_size(&value, &before)) {
        take_letter(&value, '*');
    }
    if (!value || !channels || !take_letter(&value, 'c') ||
        (take_letter(&value, '*') && !convoy_read_size(&value, &after)) ||
        (take_letter(&value, '/') && !convoy_read_size(&value, &divisor)) || !ends_item(value)) {
        return CONVOY_OK;
    }
    const size_t product = size_mul(size_mul(before, after), channels);
    if (divisor == 0 || product % divisor != 0) {
        return FAIL(CONVOY_INVALID, "%c= is not a whole number for %zu channels", key, channels);
    }
    snprintf(tied, TIED_ITEM_BYTES, "%c=%zu", key, product / divisor);
    return CONVOY_OK;
}

/* Keeps the image's size at stride 1. An odd pixel goes at the end. */
static void tie_padding(const char *shape, const char *item, char tied[TIED_ITEM_BYTES]) {
    const char *value = value_of(item, 'p');
    if (!value || strncasecmp(value, "same", 4) != 0 || !ends_item(value + 4)) {
        return;
    }
    size_t filter[2], dilation[2];
    read_pair(shape, 'f', filter);
    read_pair(shape, 'd', dilation);
    const size_t rows = size_mul(filter[0] - 1, dilation[0]);
    const size_t columns = size_mul(filter[1] - 1, dilation[1]);
    snprintf(tied, TIED_ITEM_BYTES, "p=%zux%zux%zux%zu", rows / 2, columns / 2, rows - rows / 2,
             columns - columns / 2);
}

convoy_status convoy_resolve_ties(const char *shape, char resolved[TYPED_SHAPE_BYTES]) {
    size_t channels = 0, used = 0;
    shape = convoy_skip_blanks(shape);
    for (const char *item = shape;; item++) {
        const size_t length = strcspn(item, ",");
        char tied[TIED_ITEM_BYTES] = "";
        if (item == shape) {
            tie_width(item, &channels, tied);
        }
        tie_padding(shape, item, tied);
        if (tie_to_channels(item, 'k', channels, tied) != CONVOY_OK ||
            tie_to_channels(item, 'g', channels, tied) != CONVOY_OK) {
            return FAIL(CONVOY_INVALID, "shape \"%s\": %s", shape, convoy_last_error());
        }
        used += (size_t)snprintf(
            resolved + used, TYPED_SHAPE_BYTES - used, "%s%.*s", item == shape ? "" : ",",
            (int)size_min(*tied ? strlen(tied) : length, TYPED_SHAPE_BYTES), *tied ? tied : item);
        if (used >= TYPED_SHAPE_BYTES) {
            return FAIL(CONVOY_INVALID, "a SHAPE is longer than %d characters",
                        TYPED_SHAPE_BYTES - 1);
        }
        item += length;
        if (!*item) {
            return CONVOY_OK;
        }
    }
}
