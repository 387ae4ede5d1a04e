#include "model/compile/extract/linker.h"

#include <inttypes.h>

/* Most builds are read only to learn that they aren't needed, so that doesn't take lasting memory.
 */
static void list_externals(struct linker *linker, struct source_build *build) {
    struct workspace *space = linker->sources.space, *trial = &linker->trial;
    trial->escape = space->escape;
    const struct unit *unit = read_unit(trial, preprocess(trial, &linker->sources, build->text));
    for (size_t i = 0; i < unit->declarations.count; i++) {
        const struct declaration *declaration = unit->declarations.items[i];
        const struct entity *subject = declaration->subject;
        if (declaration->is_definition && subject->is_external &&
            !look_up(&linker->exporters, subject->name)) {
            enter(space, &linker->exporters, PRINTED(space, "%s", subject->name), build);
        }
    }
    convoy_heap_release(&trial->heap);
    build->listed = true;
}

/* A source may call a function that its set lacks, in a branch that the compiler drops. So if some
 * builds have the name's mark, the result may be null. */
static struct entity *find_external(struct linker *linker, const char *name, bool required) {
    struct workspace *space = linker->sources.space;
    struct source_build *build = look_up(&linker->exporters, name);
    bool marked = false;
    for (size_t i = 0; !build && i < linker->builds.count; i++) {
        struct source_build *candidate = &linker->builds.items[i];
        const bool has_mark = candidate->mark && strstr(name, candidate->mark);
        marked |= has_mark;
        if (!candidate->listed && (has_mark || !candidate->mark)) {
            list_externals(linker, candidate);
            build = look_up(&linker->exporters, name);
        }
    }
    if (!build && marked && !required) {
        return NULL;
    }
    if (!build) {
        give_up(space, "no source of the kernels defines %s", name);
    }
    if (!build->unit) {
        build->unit = read_unit(space, preprocess(space, &linker->sources, build->text));
        APPEND(space, &linker->used, build);
    }
    return look_up(&build->unit->names, name);
}

static void keep_entity(struct linker *linker, struct entity *entity);

static void keep_declaration(struct linker *linker, struct declaration *declaration) {
    if (declaration->needed) {
        return;
    }
    declaration->needed = true;
    for (const struct token *token = declaration->tokens.first; token < declaration->tokens.end;
         token++) {
        if (token->entity) {
            keep_entity(linker, token->entity);
        }
    }
    for (const struct branches *around = declaration->inside; around; around = around->inside) {
        for (size_t i = 0; i < around->directives.count; i++) {
            keep_declaration(linker, around->directives.items[i]);
        }
    }
}

static void keep_entity(struct linker *linker, struct entity *entity) {
    for (size_t i = 0; i < entity->declarations.count; i++) {
        keep_declaration(linker, entity->declarations.items[i]);
    }
    if (entity->is_external && !entity->is_missing && !definition_of(entity)) {
        struct entity *defined = find_external(linker, entity->name, false);
        entity->is_missing = !defined;
        if (defined) {
            keep_entity(linker, defined);
        }
    }
}

const struct entity *link_external(struct linker *linker, const char *name) {
    struct entity *entity = find_external(linker, name, true);
    keep_entity(linker, entity);
    return entity;
}

static uint64_t hash_entity(const struct entity *entity);

/* Equal for two declarations that have the same text, and whose names mean the same. */
static uint64_t hash_declaration(struct declaration *declaration) {
    if (declaration->progress != UNHASHED) {
        return declaration->hash; /* still zero, if it mentions itself */
    }
    declaration->progress = BEING_HASHED;
    const bool has_place = declaration->kind != DECLARES_PREAMBLE || declaration->inside;
    uint64_t hash = has_place ? hash_text(0, declaration->tokens.first->file) : 0;
    for (const struct token *token = declaration->tokens.first; token < declaration->tokens.end;
         token++) {
        hash = hash_number(hash_text(hash, token->text), has_place ? token->line : 0);
        hash = token->entity ? hash_number(hash, hash_entity(token->entity)) : hash;
    }
    declaration->progress = HASHED;
    return declaration->hash = hash;
}

static uint64_t hash_entity(const struct entity *entity) {
    uint64_t hash = hash_text(entity->kind, entity->name);
    for (size_t i = 0; !entity->is_external && i < entity->declarations.count; i++) {
        hash = hash_number(hash, hash_declaration(entity->declarations.items[i]));
    }
    return hash;
}

void reserve_name(struct linker *linker, const char *name) {
    enter(linker->sources.space, &linker->taken_names, name, linker);
}

/* The entity's own name if that is free, else with its file's after it: `run_in_tiled`. */
static const char *take_name(struct linker *linker, const struct entity *entity) {
    struct workspace *space = linker->sources.space;
    const char *path = entity->declarations.items[0]->tokens.first->file;
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *name = entity->name;
    for (size_t tries = 0;; tries++) {
        const char *key = PRINTED(space, "%s%s", entity->kind == ENTITY_TAG ? "tag " : "", name);
        if (entity->is_external || !look_up(&linker->taken_names, key)) {
            reserve_name(linker, key);
            return name;
        }
        name = PRINTED(space, "%s_in_%.*s", entity->name, (int)strcspn(file, ".-"), file);
        name = tries ? PRINTED(space, "%s_%zu", name, tries + 1) : name;
    }
}

/* Returns the first thing that was given with this hash. */
static void *first_with_hash(struct workspace *space, struct table *seen, uint64_t hash,
                             void *thing) {
    const char *key = PRINTED(space, "%" PRIx64, hash);
    if (!look_up(seen, key)) {
        enter(space, seen, key, thing);
    }
    return look_up(seen, key);
}

static void name_entities(struct linker *linker, struct table *seen, struct token_range tokens) {
    for (const struct token *token = tokens.first; token < tokens.end; token++) {
        struct entity *entity = token->entity;
        if (entity && !entity->printed_name) {
            const struct entity *first =
                first_with_hash(linker->sources.space, seen, hash_entity(entity), entity);
            entity->printed_name =
                first == entity ? take_name(linker, entity) : first->printed_name;
        }
    }
}

void finish_linking(struct linker *linker) {
    struct table entities = {0}, declarations = {0};
    for (size_t i = 0; i < linker->used.count; i++) {
        const declaration_list *list = &linker->used.items[i]->unit->declarations;
        for (size_t k = 0; k < list->count; k++) {
            struct declaration *declaration = list->items[k];
            if (declaration->needed) {
                name_entities(linker, &entities, declaration->tokens);
            }
            if (declaration->kind == DECLARES_PREAMBLE ||
                (declaration->needed && declaration->kind == DECLARES_CODE)) {
                declaration->printed =
                    declaration == first_with_hash(linker->sources.space, &declarations,
                                                   hash_declaration(declaration), declaration);
            }
        }
    }
}
