#include "frame/json.h"

#include "core/error.h"
#include "core/memory.h"
#include "frame/report.h"
#include "frame/text.h"

#include <math.h>
#include <string.h>

static bool allocation_failed;

static void *allocate_watched(size_t bytes) {
    void *memory = convoy_allocate(bytes, 1);
    allocation_failed |= !memory;
    return memory;
}

void watch_json_allocations(void) {
    allocation_failed = false;
    json_set_alloc_funcs(allocate_watched, convoy_release);
}

json_t *json_text(const char *text) {
    static const char replacement[] = "\xEF\xBF\xBD";
    if (!text) {
        return json_null();
    }
    char *valid = allocate_watched(strlen(text) * strlen(replacement) + 1);
    if (!valid) {
        return NULL;
    }
    char *end = valid;
    while (*text) {
        const size_t length = utf8_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(valid, (size_t)(end - valid));
    convoy_release(valid);
    return string;
}

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

convoy_status write_json(json_t *document, FILE *stream) {
    /* Twelve digits hold any float exactly, and a day of microseconds. */
    char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    const bool whole = text && !allocation_failed;
    if (whole) {
        fprintf(stream, "%s\n", text);
    }
    convoy_release(text);
    json_decref(document);
    return whole ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
}

convoy_status print_json(json_t *document) {
    clear_progress();
    return write_json(document, stdout);
}
