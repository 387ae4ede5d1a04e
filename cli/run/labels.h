/* The names of a classifier's classes. */
#ifndef CONVOY_CLI_RUN_LABELS_H
#define CONVOY_CLI_RUN_LABELS_H

#include "convoy/status.h"

#include <jansson.h>

/* Reads lines of text, or JSON, into a JSON array with a string for each class. The path starts any
 * message. Release `*labels` with json_decref, after a failure too. */
convoy_status load_labels(const char *path, json_t **labels);

#endif
