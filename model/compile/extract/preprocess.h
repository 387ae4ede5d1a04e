/* A preprocessor that leaves to the user's compiler what only that one can know.
 *
 * It includes our own headers, expands our macros and decides our conditions. What stays is
 * `#include <...>`, `#pragma`, any condition on the compiler or its target, such as
 * `#if defined(__clang__)`, and the macros that are defined under one. */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_PREPROCESS_H
#define CONVOY_MODEL_COMPILE_EXTRACT_PREPROCESS_H

#include "model/compile/embedded.h"
#include "model/compile/extract/tokens.h"

/* The embedded files. Starts with an empty table. */
struct sources {
    struct workspace *space;
    struct table tokens; /* of the files that have been read */
};

/* The tokens of `text`, in `space`, which need not last as long as the sources' own. */
struct token_range preprocess(struct workspace *space, struct sources *sources, const char *text);

#endif
