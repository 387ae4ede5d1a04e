/* Every kernel that the process knows: the built-in ones, then any that it registered. */
#ifndef CONVOY_DISPATCH_KERNEL_LIST_H
#define CONVOY_DISPATCH_KERNEL_LIST_H

#include "dispatch/cpu.h"

/* Registered kernels form a family of their own, after the built-in ones. */
#define FAMILY_PLUGIN FAMILY_COUNT

size_t convoy_kernel_count(void);
const struct conv_kernel *convoy_kernel_at(size_t index);

/* Ignores letter case. Null if there is none. */
const struct conv_kernel *convoy_kernel_named(const char *name);

const char *convoy_family_name(const struct conv_kernel *kernel);

/* Of the first of some cpu_feature bits, such as "avx512_vnni". Null if there is none. */
const char *convoy_feature_name(unsigned features);

/* What a CPU with `available` lacks for the kernel: its set, or else its feature. */
const char *convoy_lacking_name(isa_set available, const struct conv_kernel *kernel);

/* Appends a kernel, which must last as long as the process. */
convoy_status convoy_kernel_list_add(const struct conv_kernel *kernel);

enum {
    MAX_PLUGIN_KERNELS = 64
};

#endif
