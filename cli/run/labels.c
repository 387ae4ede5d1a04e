#include "cli/run/labels.h"

#include "cli/formats/bytes.h"
#include "cli/formats/limits.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "frame/json.h"
#include "study/decode.h"

static convoy_status decode_text(struct bytes file, char **text) {
    *text = convoy_allocate(2 * file.size + 1, 1);
    if (!*text) {
        return FAIL_OUT_OF_MEMORY();
    }
    return convoy_decode_text(file.data, file.size, *text)
               ? CONVOY_OK
               : FAIL(CONVOY_INVALID, "it is not UTF-8 text, nor sound UTF-16");
}

static convoy_status append(json_t *labels, const char *label) {
    return json_array_append_new(labels, json_text(label)) == 0 ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

/* A list, or an object with the keys "0", "1", ..., which may be a Hugging Face configuration's
 * `id2label`. Keras gives each class a list that ends with its name. */
static convoy_status read_json(const json_t *document, json_t *labels) {
    const json_t *inner = json_object_get(document, "id2label"), *all = inner ? inner : document;
    for (size_t i = 0; i < json_array_size(all) + json_object_size(all); i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i);
        const json_t *label =
            json_is_array(all) ? json_array_get(all, i) : json_object_get(all, key);
        if (json_is_array(label)) {
            label = json_array_get(label, json_array_size(label) - 1);
        }
        if (!json_is_string(label)) {
            return FAIL(CONVOY_INVALID, "its JSON has no name for class %zu", i);
        }
        TRY(append(labels, json_string_value(label)));
    }
    return CONVOY_OK;
}

/* Blank lines at either end are dropped. One in between is a class without a name. */
static convoy_status read_lines(char *text, json_t *labels) {
    for (char *line = convoy_trim(text), *next; *line; line = next) {
        char *end = line + strcspn(line, "\r\n");
        next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        TRY(append(labels, convoy_trim(line)));
    }
    return CONVOY_OK;
}

/* What spreadsheets and Python's dictionaries put around a number and its name. */
#define PUNCTUATION " \t:,;\"'{}"

static bool is_filler(const char *line) {
    return !line[strspn(line, PUNCTUATION)];
}

/* The name in "3: cat", "3,cat" or "3 cat", and its length. Null for any other line. */
static const char *numbered_name(const char *line, size_t *number, size_t *length) {
    line += strspn(line, PUNCTUATION);
    if (!convoy_read_size(&line, number) || !strspn(line, PUNCTUATION) || is_filler(line)) {
        return NULL;
    }
    line += strspn(line, PUNCTUATION);
    for (*length = strlen(line); strchr(PUNCTUATION, line[*length - 1]);) {
        --*length;
    }
    return line;
}

/* Fills `ordered`, which has a null for each class, as far as the lines are numbered. */
static convoy_status place_by_number(const json_t *lines, json_t *ordered, bool *numbered) {
    for (size_t i = 0; *numbered && i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        size_t number, length;
        const char *name = numbered_name(line, &number, &length);
        if (name && json_is_null(json_array_get(ordered, number))) {
            TRY(json_array_set_new(ordered, number, json_stringn(name, length)) == 0
                    ? CONVOY_OK
                    : FAIL_OUT_OF_MEMORY());
        } else {
            *numbered = is_filler(line);
        }
    }
    return CONVOY_OK;
}

/* If the lines are numbered from 0, in any order, those numbers are the classes. */
static convoy_status follow_numbers(json_t **labels) {
    json_t *ordered = json_array();
    bool whole = ordered, numbered = true;
    for (size_t i = 0; whole && i < json_array_size(*labels); i++) {
        whole = is_filler(json_string_value(json_array_get(*labels, i))) ||
                json_array_append_new(ordered, json_null()) == 0;
    }
    const convoy_status status =
        whole ? place_by_number(*labels, ordered, &numbered) : FAIL_OUT_OF_MEMORY();
    json_decref(numbered ? *labels : ordered);
    *labels = numbered ? ordered : *labels;
    return status;
}

/* A line may start with a bracket too, as in "[unknown]", but not with a quote after it. */
static bool is_json(const char *text) {
    return (*text == '[' || *text == '{') && *convoy_skip_blanks(text + 1) &&
           strchr("\"[{", *convoy_skip_blanks(text + 1));
}

static convoy_status parse_labels(char *text, json_t **labels) {
    const char *start = convoy_skip_blanks(text);
    if (!is_json(start)) {
        TRY(read_lines(text, *labels));
        return follow_numbers(labels);
    }
    json_error_t error;
    json_t *document = json_loads(start, 0, &error);
    const convoy_status status =
        document ? read_json(document, *labels)
                 : FAIL(CONVOY_INVALID, "bad JSON on line %d: %s", error.line, error.text);
    json_decref(document);
    return status;
}

convoy_status load_labels(const char *path, json_t **labels) {
    *labels = json_array();
    struct bytes file;
    TRY(*labels ? read_file(path, MAX_LABEL_BYTES, &file) : FAIL_OUT_OF_MEMORY());
    char *text;
    convoy_status status = decode_text(file, &text);
    release_bytes(&file);
    if (status == CONVOY_OK) {
        status = parse_labels(text, labels);
    }
    convoy_release(text);
    if (status == CONVOY_OK && json_array_size(*labels) == 0) {
        status = FAIL(CONVOY_INVALID, "it holds no labels");
    }
    return blame(path, status);
}
