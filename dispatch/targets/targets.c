#include "dispatch/targets/targets.h"

#include "core/error.h"
#include "core/size.h"
#include "core/text.h"
#include "dispatch/targets/tensor_code.h"

enum {
    GENERIC = ISA_BIT(ISA_GENERIC),
    AVX2 = GENERIC | ISA_BIT(ISA_AVX2),
    AVX512 = AVX2 | ISA_BIT(ISA_AVX512),
    NEON = GENERIC | ISA_BIT(ISA_NEON)
};

static const isa_set targets[] = {
    ISA_BIT(ISA_SCALAR),
    GENERIC,
    AVX2,
    AVX2 | FEATURE_AVX_VNNI,
    AVX512,
    AVX512 | FEATURE_AVX512_VNNI,
    NEON,
    NEON | FEATURE_NEON_DOT,
};

#define WITH_CACHES_KIB(first, second, last)                                                       \
    {                                                                                              \
        .kernels = convoy_portable_kernels, .kernel_count = &convoy_portable_kernel_count,         \
        .find_tensor_code = convoy_portable_tensor_code, .caches = {                               \
            (first) << 10,                                                                         \
            (second) << 10,                                                                        \
            (last) << 10                                                                           \
        }                                                                                          \
    }

const struct foreign_cpu *convoy_foreign_cpu(enum isa isa) {
    static const struct foreign_cpu usual[ISA_COUNT] = {
        [ISA_AVX2] = WITH_CACHES_KIB(32, 512, 16384),    /* as a Zen 2 */
        [ISA_AVX512] = WITH_CACHES_KIB(32, 1024, 32768), /* as a Zen 4 or a Skylake server */
        [ISA_NEON] = WITH_CACHES_KIB(64, 512, 2048),     /* as a Raspberry Pi 5 */
        [ISA_SCALAR] = WITH_CACHES_KIB(16, 128, 512),
    };
    return &usual[isa];
}

convoy_status convoy_read_target(const char *name, struct target *target) {
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (convoy_is_word(name, convoy_target_name(targets[i]))) {
            const isa_set isas = targets[i];
            const bool native = (convoy_cpu_isas() & isas) == isas;
            *target =
                (struct target){isas, native ? NULL : convoy_foreign_cpu(convoy_best_isa(isas))};
            return CONVOY_OK;
        }
    }
    convoy_set_error("unknown instruction set \"%s\"; valid names:", name);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        convoy_list_in_error(i, convoy_target_name(targets[i]));
    }
    return CONVOY_INVALID;
}
