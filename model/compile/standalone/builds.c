#include "model/compile/standalone/builds.h"

#include "model/compile/standalone/instructions.h"

#include <ctype.h>

/* Static functions and variables have no use for ELF's visibility. */
#define COMMON_DEFINITIONS "#define CONVOY_STANDALONE 1\n#undef __cplusplus\n#undef __ELF__\n"

static void add_build(struct linker *linker, const char *path, const char *definitions,
                      isa_set needs) {
    struct workspace *space = linker->sources.space;
    const struct source_build build = {
        .text = PRINTED(space, COMMON_DEFINITIONS "%s#include \"%s\"\n", definitions, path),
        .mark = needs ? convoy_isa_name(convoy_best_isa(needs)) : NULL,
        .needs = needs};
    APPEND(space, &linker->builds, build);
}

static void add_builds_of_set(struct linker *linker, enum isa isa) {
    struct workspace *space = linker->sources.space;
    const struct token set = {.text = convoy_isa_name(isa)};
    char capitals[16] = "";
    for (size_t i = 0; set.text[i] && i + 1 < sizeof capitals; i++) {
        capitals[i] = (char)toupper((unsigned char)set.text[i]);
    }
    for (const struct simd_source *source = simd_sources; source->path; source++) {
        const isa_set feature = feature_named(source->feature);
        if (source->feature[0] && !feature) {
            give_up(space, "%s needs the feature %s, which instructions.c lacks", source->path,
                    source->feature);
        }
        if (is_one_of(&set, PRINTED(space, " %s ", source->sets))) {
            add_build(linker, source->path,
                      PRINTED(space, "#define SIMD_%s 1\n%s", capitals,
                              feature ? "#define SIMD_DOT_PRODUCTS 1\n" : ""),
                      ISA_BIT(isa) | feature);
        }
    }
}

static bool is_built_once(const char *path) {
    const struct simd_source *source = simd_sources;
    while (source->path && !same_text(source->path, path)) {
        source++;
    }
    return !source->path && same_text(strrchr(path, '.'), ".c");
}

void add_builds(struct linker *linker) {
    for (const struct source_file *file = embedded_files; file->path; file++) {
        if (is_built_once(file->path)) {
            add_build(linker, file->path, "", 0);
        }
    }
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        add_builds_of_set(linker, isa);
    }
}
