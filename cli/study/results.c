#include "cli/study/results.h"

#include "core/error.h"
#include "core/memory.h"

#include <string.h>

/* Null for a field of another type. */
static char **text_in(convoy_study_row *row, const convoy_study_field *field) {
    return field->type == CONVOY_FIELD_TEXT ? (char **)field_in(row, field) : NULL;
}

convoy_status keep_row(struct results *results, const convoy_study_row *row) {
    const bool is_new = results->count == 0 ||
                        results->layers[results->count - 1].rows->layer_index != row->layer_index;
    struct layer_result *layer = &results->layers[results->count - !is_new];
    convoy_study_row *rows = convoy_allocate(layer->count + 1, sizeof *rows);
    if (!rows) {
        return FAIL_OUT_OF_MEMORY();
    }
    if (layer->rows) {
        memcpy(rows, layer->rows, layer->count * sizeof *rows);
    }
    convoy_release(layer->rows);
    layer->rows = rows;
    results->count += is_new;
    results->failures += row->failure != NULL;

    convoy_study_row *copy = &rows[layer->count++];
    *copy = *row;
    bool complete = true;
    for (size_t i = 0; convoy_study_field_at(i); i++) {
        char **text = text_in(copy, convoy_study_field_at(i));
        if (text && *text) {
            *text = convoy_copy_text(*text);
            complete &= *text != NULL;
        }
    }
    return complete ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

static void release_row(convoy_study_row *row) {
    for (size_t i = 0; convoy_study_field_at(i); i++) {
        char **text = text_in(row, convoy_study_field_at(i));
        convoy_release(text ? *text : NULL);
    }
}

void release_results(struct results *results) {
    for (size_t layer = 0; layer < results->count; layer++) {
        for (size_t i = 0; i < results->layers[layer].count; i++) {
            release_row(&results->layers[layer].rows[i]);
        }
        convoy_release(results->layers[layer].rows);
    }
}

static json_t *field_json(const convoy_study_row *row, const convoy_study_field *field) {
    const void *value = field_in(row, field);
    if (field->type == CONVOY_FIELD_TEXT) {
        return json_text(*(const char *const *)value);
    }
    return field->type == CONVOY_FIELD_COUNT ? json_integer((json_int_t) * (const size_t *)value)
                                             : json_number(*(const double *)value);
}

static json_t *row_json(const convoy_study_row *row) {
    json_t *object = json_object();
    for (size_t i = 0; convoy_study_field_at(i); i++) {
        const convoy_study_field *field = convoy_study_field_at(i);
        json_object_set_new(object, field->name, field_json(row, field));
    }
    return object;
}

json_t *results_json(const struct results *results) {
    json_t *rows = json_array();
    for (size_t layer = 0; layer < results->count; layer++) {
        for (size_t i = 0; i < results->layers[layer].count; i++) {
            json_array_append_new(rows, row_json(&results->layers[layer].rows[i]));
        }
    }
    json_t *document = describe_machine(&results->machine);
    json_object_set_new(document, "version", json_integer(1));
    json_object_set_new(document, "rows", rows);
    return document;
}
