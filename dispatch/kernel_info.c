/* The list of kernels, as the public API shows it. */
#include "convoy/kernel_info.h"

#include "core/size.h"
#include "dispatch/dispatcher.h"
#include "dispatch/kernel_list.h"

#include <string.h>

bool convoy_dispatcher_kernel(const convoy_dispatcher *dispatcher, size_t index,
                              convoy_kernel_info *info) {
    if (index >= convoy_kernel_count()) {
        return false;
    }
    const struct conv_kernel *kernel = convoy_kernel_at(index);
    const convoy_kernel_info known = {.size = info->size,
                                      .name = kernel->name,
                                      .family = convoy_family_name(kernel),
                                      .isa = convoy_isa_name(kernel->isa),
                                      .error_bound = kernel->error_bound,
                                      .exact = kernel->exact,
                                      .available = convoy_dispatcher_allows(dispatcher, kernel),
                                      .type = element_name(kernel->type),
                                      .feature = convoy_feature_name(kernel->features)};
    memset(info, 0, known.size);
    memcpy(info, &known, size_min(known.size, sizeof known));
    return true;
}
