#include "dispatch/tuning/fingerprint.h"

#include "convoy/kernel.h"
#include "dispatch/compiled/symbol.h"
#include "dispatch/kernel_list.h"

#include <link.h>
#include <string.h>

#define EMPTY_HASH 2166136261U

/* FNV-1a. The bytes may be machine code, which sanitizers know nothing about. */
__attribute__((no_sanitize("address"))) static uint32_t hash_bytes(uint32_t hash, const void *bytes,
                                                                   size_t count) {
    for (size_t i = 0; i < count; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 16777619U;
    }
    return hash;
}

static uint32_t hash_text(uint32_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text) + 1);
}

uint32_t convoy_builtin_fingerprint(void) {
    return hash_text(EMPTY_HASH, convoy_runtime_symbol);
}

static bool holds_a_plugin(uintptr_t start, size_t bytes) {
    for (size_t i = convoy_builtin_kernel_count; i < convoy_kernel_count(); i++) {
        const convoy_kernel *user = convoy_kernel_at(i)->variant;
        if ((user->run ? (uintptr_t)user->run : (uintptr_t)user->run_tasks) - start < bytes) {
            return true;
        }
    }
    return false;
}

static int hash_plugin_code(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    uint32_t *hash = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R &&
            holds_a_plugin(start, segment->p_filesz)) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
            *hash = hash_bytes(*hash, (const void *)start, segment->p_filesz);
        }
    }
    return 0;
}

uint32_t convoy_plugin_fingerprint(void) {
    uint32_t hash = EMPTY_HASH;
    for (size_t i = convoy_builtin_kernel_count; i < convoy_kernel_count(); i++) {
        hash = hash_text(hash, convoy_kernel_at(i)->name);
    }
    dl_iterate_phdr(hash_plugin_code, &hash);
    return hash;
}
