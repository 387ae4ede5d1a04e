#include "dispatch/targets/tensor_code.h"

#include "core/size.h"
#include "tensor_names.h"

#include <string.h>

/* Declared again, so as not to depend on which headers there are. */
TENSOR_KERNELS(DECLARE_TENSOR_KERNEL) // NOLINT(readability-redundant-declaration)

#define ROW(name)                                                                                  \
    {#name,                                                                                        \
     {[ISA_AVX2].needs = convoy_##name##_needs_avx2_twin,                                          \
      [ISA_AVX512].needs = convoy_##name##_needs_avx512_twin,                                      \
      [ISA_NEON].needs = convoy_##name##_needs_neon_twin,                                          \
      [ISA_SCALAR] = {convoy_##name##_scalar, convoy_##name##_needs_scalar}}},

static const struct {
    const char *name;
    struct tensor_code code[ISA_COUNT];
} kernels[] = {TENSOR_KERNELS(ROW)};

struct tensor_code convoy_portable_tensor_code(const char *name, enum isa isa) {
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        if (strcmp(name, kernels[i].name) == 0) {
            return kernels[i].code[isa];
        }
    }
    return (struct tensor_code){0};
}
