/* Listing the kernels. */
#ifndef CONVOY_KERNEL_INFO_H
#define CONVOY_KERNEL_INFO_H

#include "convoy/dispatcher.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The caller sets `size` to sizeof(convoy_kernel_info). The texts last as long as the process. */
typedef struct convoy_kernel_info {
    size_t size;
    const char *name, *family, *isa;
    double error_bound; /* over the largest output, on random data */
    bool exact;
    bool available;      /* both the CPU and the ceiling allow it */
    const char *type;    /* of the layers that it takes: "float32" or "int8" */
    const char *feature; /* that it needs besides `isa`, such as "avx512_vnni"; or null */
} convoy_kernel_info;

/* Describes one of the built-in kernels, or of the registered ones that follow them. Returns false
 * once `index` is past the last. Thread-safe. */
CONVOY_API bool convoy_dispatcher_kernel(const convoy_dispatcher *dispatcher, size_t index,
                                         convoy_kernel_info *info);

#ifdef __cplusplus
}
#endif

#endif
