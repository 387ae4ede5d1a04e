#if defined(CONVOY_ADDS_INSTRUCTIONS) && defined(__clang__)
#pragma clang attribute pop
#elif defined(CONVOY_ADDS_INSTRUCTIONS)
#pragma GCC pop_options
#endif

#if defined(CONVOY_ADDS_INSTRUCTIONS) && defined(__linux__)
#include <sys/auxv.h>
/* AArch64's HWCAP_ASIMDDP, or 32-bit Arm's HWCAP_NEON. */
#define CONVOY_CPU_WILL_DO (getauxval(AT_HWCAP) >> (CONVOY_DOT_PRODUCTS ? 20 : 12) & 1)
#else /* there is no need to ask, or no common way */
#define CONVOY_CPU_WILL_DO 1
#endif
