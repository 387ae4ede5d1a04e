#include "study/lineup.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* It stays loaded, as its threads and generated code do. */
static convoy_status load_peer(const char *path, const convoy_dispatcher *dispatcher,
                               const struct study_peer **peer) {
    char exact[PATH_MAX]; /* without a slash, dlopen would search the library path */
    snprintf(exact, sizeof exact, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *module = dlopen(exact, RTLD_NOW | RTLD_LOCAL);
    if (!module) {
        return FAIL(CONVOY_IO_ERROR, "cannot load the peer %s: %s", path, dlerror());
    }
    *peer = dlsym(module, PEER_SYMBOL);
    if (!*peer || (*peer)->interface != PEER_INTERFACE) {
        return FAIL(CONVOY_INVALID,
                    "%s is not a peer of this release: scripts/compare study builds one", path);
    }
    const char *fault = (*peer)->start(convoy_isa_name(dispatcher->isa), dispatcher->threads);
    return fault ? FAIL(CONVOY_UNSUPPORTED, "%s: %s", (*peer)->name, fault) : CONVOY_OK;
}

static bool is_allowed(const convoy_dispatcher *dispatcher, const struct invitation *invitation) {
    return !invitation->kernel || convoy_dispatcher_allows(dispatcher, invitation->kernel);
}

static bool is_plugin(const struct invitation *invitation) {
    return invitation->kernel && invitation->kernel->family == FAMILY_PLUGIN;
}

static convoy_status fail_unknown(const convoy_dispatcher *dispatcher, const char *name) {
    if (strncasecmp(name, "onednn", strlen("onednn")) == 0) {
        return FAIL(CONVOY_UNSUPPORTED,
                    "\"%s\" needs the peer's module, which scripts/compare study builds", name);
    }
    struct selection unused;
    const convoy_status status = convoy_read_selection(name, dispatcher, &unused);
    return status == CONVOY_OK ? CONVOY_INVALID : status;
}

static convoy_status invite(struct lineup *lineup, const convoy_dispatcher *dispatcher,
                            const char *name, bool as_baseline) {
    bool found = false;
    for (struct invitation *next = lineup->invitations; next < lineup->invitations + lineup->count;
         next++) {
        const bool by_name = convoy_is_word(name, next->name);
        if (is_allowed(dispatcher, next) &&
            (by_name || fnmatch(name, next->name, FNM_CASEFOLD) == 0 ||
             (next->kernel && convoy_is_word(name, convoy_family_name(next->kernel))))) {
            found = next->invited = true;
            next->named |= by_name;
            next->may_be_baseline |= as_baseline;
        }
    }
    return found ? CONVOY_OK : fail_unknown(dispatcher, name);
}

/* With `needs_baseline`, that is the first name of all. */
static convoy_status invite_list(struct lineup *lineup, const convoy_dispatcher *dispatcher,
                                 const char *names, bool *any, bool needs_baseline) {
    char *copy = convoy_copy_text(names);
    convoy_status status = copy ? CONVOY_OK : FAIL_OUT_OF_MEMORY();
    for (char *rest = copy; status == CONVOY_OK && rest;) {
        const char *name = convoy_trim(strsep(&rest, ","));
        if (*name) {
            status = invite(lineup, dispatcher, name, needs_baseline && !*any);
            *any = true;
        }
    }
    convoy_release(copy);
    return status;
}

static convoy_status invite_by_default(struct lineup *lineup, const convoy_dispatcher *dispatcher,
                                       bool needs_baseline) {
    const struct forced_item *forced = convoy_forcing_find(&dispatcher->forcing, NULL);
    if (forced) {
        return invite(lineup, dispatcher, convoy_selection_name(forced->selection), needs_baseline);
    }
    for (struct invitation *next = lineup->invitations; next < lineup->invitations + lineup->count;
         next++) {
        next->invited |=
            is_allowed(dispatcher, next) && (next->kernel || next->name == lineup->peer->name);
    }
    return CONVOY_OK;
}

static convoy_status list_everyone(struct lineup *lineup) {
    const size_t kernels = convoy_kernel_count();
    const struct study_peer *peer = lineup->peer;
    lineup->invitations = convoy_allocate(kernels + 2, sizeof *lineup->invitations);
    if (!lineup->invitations) {
        return FAIL_OUT_OF_MEMORY();
    }
    for (; lineup->count < kernels; lineup->count++) {
        struct invitation *next = &lineup->invitations[lineup->count];
        next->kernel = convoy_kernel_at(lineup->count);
        next->name = next->kernel->name;
        next->named = is_plugin(next);
    }
    if (peer) {
        lineup->invitations[lineup->count++] = (struct invitation){
            .name = peer->name, .peer_setups = peer->setup_count, .named = true};
        lineup->invitations[lineup->count++] =
            (struct invitation){.name = peer->first_setup_name, .peer_setups = 1};
    }
    return CONVOY_OK;
}

convoy_status convoy_make_lineup(const convoy_study_options *options, struct lineup *lineup) {
    const convoy_dispatcher *dispatcher = options->dispatcher;
    const char *baseline = options->baseline ? convoy_skip_blanks(options->baseline) : "";
    *lineup = (struct lineup){.baseline_was_asked = *baseline};
    if (options->peer) {
        TRY(load_peer(options->peer, dispatcher, &lineup->peer));
    }
    TRY(list_everyone(lineup));
    bool any = false;
    for (size_t i = 0; i < options->kernel_count; i++) {
        TRY(invite_list(lineup, dispatcher, options->kernels[i], &any,
                        !lineup->baseline_was_asked));
    }
    if (!any) {
        TRY(invite_by_default(lineup, dispatcher, !lineup->baseline_was_asked));
    }
    return lineup->baseline_was_asked ? invite(lineup, dispatcher, baseline, true) : CONVOY_OK;
}
