#if defined(__linux__) && defined(__aarch64__) && !defined(__ARM_FEATURE_DOTPROD)
#include <sys/auxv.h>

static inline int convoy_cpu_has_dot_products(void) {
    return (getauxval(AT_HWCAP) & 1U << 20) != 0;
}
#else /* the compiler's flags promise them, or there is no common way to ask */
static inline int convoy_cpu_has_dot_products(void) {
    return 1;
}
#endif
