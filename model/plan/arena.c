/* The end of planning: buffers whose lifetimes don't overlap share the arena's memory. */
#include "core/error.h"
#include "core/memory.h"
#include "dispatch/dispatcher.h"
#include "model/plan/planner.h"

/* A buffer may lie inside a host that lies inside another, as with nested Concats. This points each
 * at its outermost host. A host is newer than the buffers inside it, so it is visited first. */
static void flatten_hosts(struct planner *planner) {
    for (struct buffer *buffer = planner->newest_buffer; buffer; buffer = buffer->older) {
        if (buffer->host && buffer->host->host) {
            buffer->place.offset += buffer->host->place.offset;
            buffer->host = buffer->host->host;
        }
    }
}

/* Finds the first and last step that use each buffer. A step that uses a buffer inside a host is
 * changed to use the host, at an offset. */
static void find_lifetimes(struct planner *planner) {
    size_t index = 0;
    for (struct draft *draft = planner->first_draft; draft; draft = draft->next, index++) {
        for (size_t i = 0; i < STEP_OPERANDS; i++) {
            struct buffer *buffer = draft->buffers[i];
            if (buffer && buffer->host) {
                draft->step.places[i].offset += buffer->place.offset;
                buffer = draft->buffers[i] = buffer->host;
            }
            if (buffer) {
                buffer->first_step = buffer->used ? buffer->first_step : index;
                buffer->last_step = index;
                buffer->used = true;
            }
        }
    }
}

struct arena {
    struct buffer *live; /* sorted by offset */
    size_t floor, top;   /* nothing below the floor is reused */
};

/* Takes the lowest gap that is large enough. Searching among thousands of live buffers would take
 * quadratic time. So after a long search, all the memory used so far is set aside, and later
 * buffers go above it. */
static void place_in_arena(struct arena *arena, struct buffer *buffer) {
    enum {
        LONG_SEARCH = 256
    };
    const size_t bytes = round_up(buffer->bytes, CACHE_LINE);
    struct buffer **link = &arena->live;
    size_t offset = arena->floor, passed = 0;
    while (*link) {
        if ((*link)->last_step < buffer->first_step) {
            *link = (*link)->next_live;
        } else if ((*link)->place.offset - offset < bytes) {
            offset = (*link)->place.offset + round_up((*link)->bytes, CACHE_LINE);
            link = &(*link)->next_live;
            passed++;
        } else {
            break;
        }
    }
    buffer->placed = true;
    buffer->place.offset = offset;
    buffer->next_live = *link;
    *link = buffer;
    arena->top = size_max(arena->top, size_add(offset, bytes));
    if (passed > LONG_SEARCH) {
        *arena = (struct arena){.floor = arena->top, .top = arena->top};
    }
}

static convoy_status lay_out_arena(struct planner *planner) {
    struct arena arena = {0};
    for (struct draft *draft = planner->first_draft; draft; draft = draft->next) {
        for (size_t i = 0; i < STEP_OPERANDS; i++) {
            struct buffer *buffer = draft->buffers[i];
            if (buffer && buffer->place.region == REGION_ARENA && !buffer->placed) {
                place_in_arena(&arena, buffer);
            }
            if (arena.top > MAX_TOTAL_BYTES) {
                return FAIL(CONVOY_UNSUPPORTED,
                            "a run needs more scratch than the limit of %zu bytes",
                            MAX_TOTAL_BYTES);
            }
        }
    }
    planner->plan->arena_bytes = arena.top;
    const bool short_of_memory = planner->dispatcher->prefers_size || planner->isa == ISA_SCALAR;
    return short_of_memory ? convoy_tighten_arena(planner) : CONVOY_OK;
}

static bool is_used_constant(const struct buffer *buffer) {
    return buffer->used && buffer->place.region == REGION_CONSTANT;
}

/* Copies the constants that steps read into the plan, which outlives the graph. A plan for constant
 * folding is run at once, so it reads them from the graph. */
static convoy_status keep_constants(struct planner *planner) {
    struct model_plan *plan = planner->plan;
    for (struct buffer *buffer = planner->newest_buffer; buffer; buffer = buffer->older) {
        plan->constant_count += is_used_constant(buffer);
    }
    plan->constants =
        convoy_heap_allocate(&plan->heap, plan->constant_count, sizeof *plan->constants);
    if (!plan->constants) {
        return CONVOY_OUT_OF_MEMORY;
    }
    size_t index = plan->constant_count;
    for (struct buffer *buffer = planner->newest_buffer; buffer; buffer = buffer->older) {
        if (!is_used_constant(buffer)) {
            continue;
        }
        if (!buffer->owned && !planner->folding) {
            void *copy = convoy_heap_allocate_aligned(&plan->heap, buffer->bytes, 1);
            if (!copy) {
                return CONVOY_OUT_OF_MEMORY;
            }
            buffer->data = memcpy(copy, buffer->data, buffer->bytes);
        }
        buffer->place.index = --index;
        plan->constants[index] = (struct constant){buffer->data, buffer->bytes, buffer->type};
    }
    return CONVOY_OK;
}

static convoy_status write_steps(struct planner *planner) {
    struct model_plan *plan = planner->plan;
    plan->steps = convoy_heap_allocate(&plan->heap, planner->draft_count, sizeof *plan->steps);
    if (!plan->steps) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (const struct draft *draft = planner->first_draft; draft; draft = draft->next) {
        struct step *step = &plan->steps[plan->step_count++];
        *step = draft->step;
        for (size_t i = 0; i < STEP_OPERANDS; i++) {
            if (draft->buffers[i]) {
                struct place *place = &step->places[i];
                const size_t within = place->offset;
                *place = draft->buffers[i]->place;
                place->offset += within;
            }
        }
    }
    return CONVOY_OK;
}

convoy_status convoy_place_buffers(struct planner *planner) {
    flatten_hosts(planner);
    find_lifetimes(planner);
    TRY(lay_out_arena(planner));
    TRY(keep_constants(planner));
    return write_steps(planner);
}
