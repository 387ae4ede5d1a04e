/* The instruction sets, and how code outside kernels/ reaches a function built once for each. */
#ifndef CONVOY_KERNELS_ISA_H
#define CONVOY_KERNELS_ISA_H

/* Compiled models hold these numbers. */
enum isa {
    ISA_GENERIC,
    ISA_AVX2,
    ISA_AVX512,
    ISA_NEON,
    ISA_SCALAR, /* only for standalone code: no library has it, and no CPU is said to */
    ISA_COUNT
};

/* Instructions that a CPU may have or lack whatever its best set is. The bits lie above those of
 * the sets, so that one mask can hold all that a CPU has, or all that a kernel needs. */
enum cpu_feature {
    FEATURE_AVX_VNNI = 1 << 8,    /* 8-bit dot products on AVX2's registers */
    FEATURE_AVX512_VNNI = 1 << 9, /* the same on AVX-512's */
    FEATURE_NEON_DOT = 1 << 10    /* the same on NEON's */
};

/* Calls X(suffix, enumerator, ...) for each set in this build, from the plainest to the best. */
#if defined(__x86_64__) && !defined(CONVOY_GENERIC_ONLY)
#define FOR_EACH_ISA(X, ...)                                                                       \
    X(generic, ISA_GENERIC, __VA_ARGS__)                                                           \
    X(avx2, ISA_AVX2, __VA_ARGS__)                                                                 \
    X(avx512, ISA_AVX512, __VA_ARGS__)
#elif defined(__aarch64__) && !defined(CONVOY_GENERIC_ONLY)
#define FOR_EACH_ISA(X, ...)                                                                       \
    X(generic, ISA_GENERIC, __VA_ARGS__)                                                           \
    X(neon, ISA_NEON, __VA_ARGS__)
#else
#define FOR_EACH_ISA(X, ...) X(generic, ISA_GENERIC, __VA_ARGS__)
#endif

/* DECLARE_PER_ISA(pool_fn, convoy_max_pool) declares convoy_max_pool_generic, _avx2 and so on. */
#define DECLARE_PER_ISA(type, name)                                                                \
    extern type name##_generic, name##_avx2, name##_avx512, name##_neon, name##_scalar,            \
        name##_avx2_twin, name##_avx512_twin, name##_neon_twin;

/* Initialises an array that an `enum isa` indexes with the addresses of those. */
#define PER_ISA(name)                                                                              \
    { FOR_EACH_ISA(ISA_ADDRESS, name) }
#define ISA_ADDRESS(suffix, isa, name) [isa] = &name##_##suffix,

#endif
