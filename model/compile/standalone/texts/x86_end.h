#if defined(__clang__)
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#include <cpuid.h>

/* Whether the CPU has FMA and these bits of CPUID's leaf 7, and the system saves these registers.
 */
static inline int convoy_ask_cpu(unsigned leaf7_ebx, unsigned leaf7_ecx, unsigned leaf7_1_eax,
                                 unsigned saved) {
    const unsigned fma_xsave_avx = 1U << 12 | 1U << 27 | 1U << 28;
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & fma_xsave_avx) != fma_xsave_avx) {
        return 0;
    }
    __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    unsigned lacking = saved & ~eax;
    __cpuid_count(7, 0, eax, ebx, ecx, edx);
    lacking |= (leaf7_ebx & ~ebx) | (leaf7_ecx & ~ecx);
    __cpuid_count(7, 1, eax, ebx, ecx, edx);
    return (lacking | (leaf7_1_eax & ~eax)) == 0;
}

/* In a virtual machine, asking takes longer than a small model's run. */
static inline int convoy_cpu_has(unsigned leaf7_ebx, unsigned leaf7_ecx, unsigned leaf7_1_eax,
                                 unsigned saved) {
    static int has;
    if (!__atomic_load_n(&has, __ATOMIC_RELAXED)) {
        __atomic_store_n(&has, convoy_ask_cpu(leaf7_ebx, leaf7_ecx, leaf7_1_eax, saved),
                         __ATOMIC_RELAXED);
    }
    return __atomic_load_n(&has, __ATOMIC_RELAXED);
}
