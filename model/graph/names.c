#include "model/graph/names.h"

#include "core/error.h"

struct meaning {
    const struct scope *scope; /* null in a free slot */
    const char *name;
    struct value *value;
    /* For a function's parameter: its name in the outer scope. */
    const char *passed;
    bool is_input;
};

static struct meaning *slot_for(const struct names *names, const struct scope *scope,
                                const char *name) {
    uint64_t hash = 0xCBF29CE484222325U ^ (uintptr_t)scope; /* FNV-1a */
    for (const char *at = name; *at; at++) {
        hash = (hash ^ (uint8_t)*at) * 0x100000001B3U;
    }
    for (size_t index = hash % names->capacity;; index = (index + 1) % names->capacity) {
        struct meaning *slot = &names->slots[index];
        if (!slot->scope || (slot->scope == scope && strcmp(slot->name, name) == 0)) {
            return slot;
        }
    }
}

static convoy_status add_parameter(const struct names *names, struct meaning parameter) {
    struct meaning *slot = slot_for(names, parameter.scope, parameter.name);
    if (slot->scope) {
        return FAIL(CONVOY_INVALID,
                    "the function \"%s\" has \"%s\" twice among its inputs and outputs",
                    text_of(parameter.scope->function->name), parameter.name);
    }
    *slot = *parameter.name ? parameter : (struct meaning){0};
    return CONVOY_OK;
}

/* An output that the call leaves out is an ordinary value of the function. */
static convoy_status add_parameters(const struct names *names, const struct scope *scope) {
    const ConvoyOnnx__Function *function = scope->function;
    const ConvoyOnnx__Node *call = scope->call;
    for (size_t i = 0; i < function->n_input; i++) {
        TRY(add_parameter(names, (struct meaning){.scope = scope,
                                                  .name = function->input[i],
                                                  .passed = i < call->n_input ? call->input[i] : "",
                                                  .is_input = true}));
    }
    for (size_t i = 0; i < call->n_output; i++) {
        const struct meaning output = {
            .scope = scope, .name = function->output[i], .passed = call->output[i]};
        TRY(*output.passed ? add_parameter(names, output) : CONVOY_OK);
    }
    return CONVOY_OK;
}

convoy_status convoy_create_names(struct heap *heap, const struct flat_graph *flat,
                                  size_t value_count, struct names *names) {
    names->capacity = 2 * (value_count + flat->parameter_count) + 1;
    names->slots = convoy_heap_allocate(heap, names->capacity, sizeof *names->slots);
    if (!names->slots) {
        return CONVOY_OUT_OF_MEMORY;
    }
    for (const struct scope *scope = flat->calls; scope; scope = scope->next_call) {
        TRY(add_parameters(names, scope));
    }
    return CONVOY_OK;
}

convoy_status convoy_define_name(const struct names *names, const struct scope *scope,
                                 const char *name, struct value *value) {
    struct meaning *slot = slot_for(names, scope, name);
    while (slot->passed && !slot->is_input) {
        name = slot->passed;
        scope = scope->outer;
        slot = slot_for(names, scope, name);
    }
    if (slot->scope) {
        return FAIL(CONVOY_INVALID, "the value \"%s\" is defined twice", name);
    }
    value->name = name;
    if (*name) {
        *slot = (struct meaning){.scope = scope, .name = name, .value = value};
    }
    return CONVOY_OK;
}

/* Follows the name outwards, and leaves in `*name` what it is called where the search ends. */
static struct value *look_up(const struct names *names, const struct scope *scope,
                             const char **name) {
    for (;; scope = scope->outer) {
        const struct meaning *slot = slot_for(names, scope, *name);
        if (slot->passed) {
            *name = slot->passed;
        } else if (slot->value || !scope->is_branch) {
            return slot->value;
        }
    }
}

struct value *convoy_named_value(const struct names *names, const struct scope *scope,
                                 const char *name) {
    return look_up(names, scope, &name);
}

bool convoy_is_left_out(const struct names *names, const struct scope *scope, const char *name) {
    look_up(names, scope, &name);
    return !*name;
}
