#include "cli/pictures/recipe.h"

#include "cli/pictures/layout.h"
#include "core/size.h"
#include "core/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_CROP 0.01

static const char *const filter_names[] = {
    [FILTER_BILINEAR] = "bilinear", [FILTER_BICUBIC] = "bicubic", NULL};

const char *filter_name(enum filter filter) {
    return filter_names[filter];
}

/* Reads "0.5" or "1/255", and moves past it. */
static bool parse_ratio(const char **text, double *value) {
    char *end;
    *value = strtod(*text, &end);
    if (end != *text && *end == '/') {
        *value /= strtod(end + 1, &end);
    }
    const bool found = end != *text && isfinite(*value);
    *text = end;
    return found;
}

/* Brackets and spaces come along when a list is pasted from Python. */
static bool parse_list(const char *text, size_t most, struct per_channel *list) {
    text += strspn(text, " [(");
    while (list->count < most && parse_ratio(&text, &list->values[list->count++])) {
        if (!text[strspn(text, " ])")]) {
            return true;
        }
        if (*text != ',' && *text != ' ') {
            break;
        }
        text += strspn(text, " ");
        text += *text == ',';
    }
    return false;
}

static bool read_list(const struct arguments *arguments, const char *name, size_t most,
                      struct per_channel *list) {
    const char *text = option_value(arguments, name);
    if (text && !parse_list(text, most, list)) {
        usage_error(arguments, "--%s takes a number such as 0.5 or 1/255%s, not '%s'", name,
                    most > 1 ? ", or one for each channel with commas between" : "", text);
        return false;
    }
    return true;
}

/* `choices` ends with null. Leaves `*index` alone when the option was not given. */
static bool read_choice(const struct arguments *arguments, const char *name,
                        const char *const *choices, size_t *index) {
    const char *text = option_value(arguments, name);
    char list[64] = "";
    for (size_t i = 0; text && choices[i]; i++) {
        if (convoy_is_word(text, choices[i])) {
            *index = i;
            return true;
        }
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", i ? ", " : "",
                 choices[i]);
    }
    if (text) {
        usage_error(arguments, "--%s takes one of %s, not '%s'", name, list, text);
    }
    return !text;
}

static bool has_zero(const struct per_channel *list) {
    bool found = false;
    for (size_t i = 0; i < list->count; i++) {
        found |= list->values[i] == 0;
    }
    return found;
}

static bool read_fit(const struct arguments *arguments, double *share) {
    struct per_channel crop = {.values = {1}};
    size_t crops = has_option(arguments, "crop");
    if (!read_choice(arguments, "fit", (const char *const[]){"stretch", "crop", NULL}, &crops) ||
        !read_list(arguments, "crop", 1, &crop)) {
        return false;
    }
    if (crop.count && !crops) {
        usage_error(arguments, "--crop does not go with --fit stretch");
        return false;
    }
    if (crop.values[0] < LEAST_CROP || crop.values[0] > 1) {
        usage_error(arguments, "--crop takes a share from %g to 1, such as 224/256, not '%s'",
                    LEAST_CROP, option_value(arguments, "crop"));
        return false;
    }
    *share = crops ? crop.values[0] : 0;
    return true;
}

bool read_picture_recipe(const struct arguments *arguments, struct picture_recipe *recipe) {
    *recipe = (struct picture_recipe){.side_multiple = 1};
    size_t bgr = 0, filter = FILTER_BILINEAR, layout = SIZE_MAX;
    if (!read_list(arguments, "scale", MAX_CHANNELS, &recipe->scale) ||
        !read_list(arguments, "mean", MAX_CHANNELS, &recipe->mean) ||
        !read_list(arguments, "std", MAX_CHANNELS, &recipe->deviation) ||
        !read_choice(arguments, "channels", (const char *const[]){"rgb", "bgr", NULL}, &bgr) ||
        !read_choice(arguments, "filter", filter_names, &filter) ||
        !read_choice(arguments, "layout", layout_names, &layout) ||
        !read_fit(arguments, &recipe->crop)) {
        return false;
    }
    if (has_zero(&recipe->deviation)) {
        usage_error(arguments, "--std divides, so it cannot be 0");
        return false;
    }
    recipe->bgr = bgr;
    recipe->filter = (enum filter)filter;
    recipe->layout = layout == SIZE_MAX ? NULL : layout_names[layout];
    return true;
}

const char *given_picture_option(const struct arguments *arguments) {
    static const struct option_spec options[] = {PICTURE_OPTIONS};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (has_option(arguments, options[i].name)) {
            return options[i].name;
        }
    }
    return NULL;
}
