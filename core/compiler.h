/* Hints that GCC and Clang take, in forms that any C11 compiler accepts. The kernels use these,
 * since a standalone model takes their sources to compilers and systems of all kinds. */
#ifndef CONVOY_CORE_COMPILER_H
#define CONVOY_CORE_COMPILER_H

#if defined(__GNUC__)
#define NEVER_INLINE __attribute__((noinline))
#define COLD __attribute__((cold)) /* it and what only it calls are compiled for size */
#define MAYBE_UNUSED __attribute__((unused))
#define MAY_ALIAS __attribute__((may_alias))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define IS_CONSTANT(value) __builtin_constant_p(value)
#define UNREACHABLE() __builtin_unreachable()
#else
#define NEVER_INLINE
#define COLD
#define MAYBE_UNUSED
#define MAY_ALIAS
#define LIKELY(condition) (condition)
#define IS_CONSTANT(value) 0
#define UNREACHABLE() ((void)0)
#endif

/* For a symbol that never comes from another shared library. */
#if defined(__GNUC__) && defined(__ELF__)
#define HIDDEN __attribute__((visibility("hidden")))
#else
#define HIDDEN
#endif

static inline unsigned count_ones(unsigned bits) {
#if defined(__GNUC__)
    return (unsigned)__builtin_popcount(bits);
#else
    unsigned count = 0;
    for (; bits; bits &= bits - 1) {
        count++;
    }
    return count;
#endif
}

/* `bits` is not zero. */
static inline unsigned trailing_zeros(unsigned bits) {
#if defined(__GNUC__)
    return (unsigned)__builtin_ctz(bits);
#else
    return count_ones(~bits & (bits - 1));
#endif
}

#endif
