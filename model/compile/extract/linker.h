/* Links sources as a linker would link their objects, but into one file of C.
 *
 * It keeps the declarations that some external names need, and no others. Those that several units
 * have alike, as from a header, are kept once. Names that clash are changed, and all become static.
 */
#ifndef CONVOY_MODEL_COMPILE_EXTRACT_LINKER_H
#define CONVOY_MODEL_COMPILE_EXTRACT_LINKER_H

#include "model/compile/extract/preprocess.h"
#include "model/compile/extract/unit.h"

#include <stdio.h>

/* One way to build one source, as a build system would for an object file. */
struct source_build {
    const char *text; /* some #defines, and an #include of the source */
    const char *mark; /* if not null, only the names that contain it are sought here */
    unsigned needs;   /* bits that mean something to the caller */

    bool listed;       /* its external names are in the linker's table */
    struct unit *unit; /* null until it is needed */
};

/* Starts zeroed, but for the sources and the builds. */
struct linker {
    struct sources sources;
    LIST_OF(struct source_build) builds;

    struct workspace trial; /* for reading a build only to list it. The caller releases its heap */
    struct table exporters;
    LIST_OF(struct source_build *) used;
    struct table taken_names;
};

/* Keeps an external function or variable, with all that it needs, and returns it. */
const struct entity *link_external(struct linker *linker, const char *name);

/* Keeps the name free for the caller. */
void reserve_name(struct linker *linker, const char *name);

/* After all of the above. Decides what is printed, and the entities' printed names. */
void finish_linking(struct linker *linker);

/* The system headers that the code needs. */
void print_preamble(FILE *stream, const struct linker *linker);

/* The definitions of external functions start with `function_prefix`, in place of "static". */
void print_code(FILE *stream, const struct linker *linker, const char *function_prefix);

#endif
