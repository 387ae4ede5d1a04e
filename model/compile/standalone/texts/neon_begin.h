/* Whether the compiler's own flags leave something to switch on, and to ask the CPU about. */
#if !defined(__ARM_NEON) || (CONVOY_DOT_PRODUCTS && !defined(__ARM_FEATURE_DOTPROD))
#define CONVOY_ADDS_INSTRUCTIONS
#if defined(__clang__) && CONVOY_DOT_PRODUCTS
#pragma clang attribute push(__attribute__((target("dotprod"))), apply_to = function)
#if __clang_major__ < 16 /* its arm_neon.h has this only under a flag */
static inline int32x4_t vdotq_s32(int32x4_t sum, int8x16_t a, int8x16_t b) {
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
}
#endif
#elif defined(__clang__)
#error "Clang needs -mfpu=neon for this file."
#elif CONVOY_DOT_PRODUCTS
#pragma GCC push_options
#pragma GCC target("arch=armv8.2-a+dotprod")
#else
#pragma GCC push_options
#pragma GCC target("fpu=neon")
#endif
#endif
