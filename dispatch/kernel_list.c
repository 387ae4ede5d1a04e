#include "dispatch/kernel_list.h"

#include "core/error.h"
#include "core/text.h"

#include <stdatomic.h>

static const char *const family_names[FAMILY_PLUGIN + 1] = {
    [FAMILY_NAIVE] = "naive",   [FAMILY_IM2COL] = "im2col", [FAMILY_WINOGRAD] = "winograd",
    [FAMILY_DIRECT] = "direct", [FAMILY_FFT] = "fft",       [FAMILY_PLUGIN] = "plugin",
};

/* The list only grows, and an entry is written before it is counted, so readers need no lock. */
static const struct conv_kernel *plugins[MAX_PLUGIN_KERNELS];
static atomic_size_t plugin_count;

size_t convoy_kernel_count(void) {
    return convoy_builtin_kernel_count + plugin_count;
}

const struct conv_kernel *convoy_kernel_at(size_t index) {
    return index < convoy_builtin_kernel_count ? convoy_builtin_kernels[index]
                                               : plugins[index - convoy_builtin_kernel_count];
}

const struct conv_kernel *convoy_kernel_named(const char *name) {
    for (size_t i = 0; i < convoy_kernel_count(); i++) {
        if (convoy_is_word(name, convoy_kernel_at(i)->name)) {
            return convoy_kernel_at(i);
        }
    }
    return NULL;
}

const char *convoy_family_name(const struct conv_kernel *kernel) {
    return family_names[kernel->family];
}

const char *convoy_feature_name(unsigned features) {
    return features & FEATURE_AVX_VNNI      ? "avx_vnni"
           : features & FEATURE_AVX512_VNNI ? "avx512_vnni"
           : features & FEATURE_NEON_DOT    ? "neon_dot"
                                            : NULL;
}

const char *convoy_lacking_name(isa_set available, const struct conv_kernel *kernel) {
    return available & ISA_BIT(kernel->isa) ? convoy_feature_name(kernel->features & ~available)
                                            : convoy_isa_name(kernel->isa);
}

convoy_status convoy_kernel_list_add(const struct conv_kernel *kernel) {
    for (size_t family = 0; family <= FAMILY_PLUGIN; family++) {
        /* Release 0.1.0 let a plugin be called "fft". The name then means that plugin. */
        if (family != FAMILY_FFT && convoy_is_word(kernel->name, family_names[family])) {
            return FAIL(CONVOY_INVALID, "\"%s\" is the name of a family", kernel->name);
        }
    }
    if (convoy_kernel_named(kernel->name)) {
        return FAIL(CONVOY_INVALID, "there is already a kernel named \"%s\"", kernel->name);
    }
    if (plugin_count == MAX_PLUGIN_KERNELS) {
        return FAIL(CONVOY_UNSUPPORTED, "at most %d kernels can be registered", MAX_PLUGIN_KERNELS);
    }
    plugins[plugin_count] = kernel;
    plugin_count++;
    return CONVOY_OK;
}
