/* JSON output. Build a document with Jansson without checking each call: if any of its
 * allocations failed, write_json reports that instead of writing half a document. */
#ifndef CONVOY_FRAME_JSON_H
#define CONVOY_FRAME_JSON_H

#include "convoy/status.h"

#include <jansson.h>
#include <stdio.h>

/* Call it before any other use of Jansson. */
void watch_json_allocations(void);

/* A string from users' text, where bytes that are not UTF-8 become U+FFFD; null gives JSON's null.
 * With json_pack, use "o" and this in place of "s". */
json_t *json_text(const char *text);

/* A number, or null for what JSON cannot hold: NaN and the infinities. */
json_t *json_number(double value);

/* Writes `document` and a newline, and releases it. The stream's owner checks for write errors. */
convoy_status write_json(json_t *document, FILE *stream);

/* The same to standard output. */
convoy_status print_json(json_t *document);

#endif
