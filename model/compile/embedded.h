/* The source files that the build puts into the command, for generated code to copy from. */
#ifndef CONVOY_MODEL_COMPILE_EMBEDDED_H
#define CONVOY_MODEL_COMPILE_EMBEDDED_H

#include <string.h>

/* A list of these ends with an empty row. */
struct source_file {
    const char *path; /* as an #include names it */
    const char *text;
};

extern const struct source_file embedded_files[];

/* Null if there is no such file. */
static inline const char *embedded_text(const char *path) {
    const struct source_file *file = embedded_files;
    while (file->path && strcmp(file->path, path) != 0) {
        file++;
    }
    return file->text;
}

/* One row for each file of each convoy_simd_sources, and then an empty one. */
extern const struct simd_source {
    const char *path;
    const char *sets;    /* with spaces between them */
    const char *feature; /* empty for none */
} simd_sources[];

#endif
