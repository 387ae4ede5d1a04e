/* One vector type and a few operations on it, for sources that are built once per instruction set.
 *
 * `vec` holds LANES floats, and takes + - * / as GCC and Clang define them. `vec_mask` and
 * `vec_bits` hold as many signed and unsigned 32-bit integers. Each set's header supplies:
 *
 *   vec_load, vec_store              any alignment
 *   vec_load_first, vec_store_first  only the first 0 to LANES floats; the other lanes load as 0
 *   vec_load_into(from, lane, count) `count` floats into the lanes from `lane` on; 0 in the others
 *   vec_broadcast                    one float in every lane
 *   vec_fma(a, b, c)                 a * b + c, fused where the set can
 *   vec_max(a, b), vec_min(a, b)     NaN if `b` is NaN; either operand if only `a` is
 *   vec_in_register                  stops the compiler from loading a value again at each use
 *   vec_broadcast_pair               two floats from memory: a b a b ...
 *   vec_broadcast_four               four floats from memory: a b c d a b c d ...
 *   vec_evens(a, b), vec_odds(a, b)  a0 b0 a2 b2 ..., and a1 b1 a3 b3 ...
 *   vec_swap_lanes(value, distance)  lane i takes value[i ^ distance], for 1, 2 or 4 below LANES
 *   vec_shuffle(value, lanes)        lane i takes value[lanes[i]]
 *   vec_transpose                    LANES vectors, in place
 *   SIMD_NAME(f)                     f_avx2, so that each build of a source has its own symbols
 *
 * The scalar set has no vec_load_into, vec_broadcast_four or vec_swap_lanes. Its types are plain
 * numbers, which have no [lane], convert when cast, and compare to 1 rather than to all ones. So
 * the sources that it builds use these:
 *
 *   LANE(value, lane)                reads one lane
 *   vec_bits_of, vec_of_bits         the same bits as integers, and back
 *   vec_choose(condition, a, b)      `a` where a comparison holds, and `b` elsewhere
 *   vec_choose_integers              the same for a vec_mask
 *   vec_truncate                     to integers, rounding towards zero
 *   vec_store_as_int64               widens and stores LANES integers */
#ifndef CONVOY_KERNELS_SIMD_SIMD_H
#define CONVOY_KERNELS_SIMD_SIMD_H

/* When GCC merges variables before it allocates registers, it copies and spills the sums. When it
 * threads jumps, it repeats unrolled code for each outcome of a test. These are no build flags,
 * because clang-tidy would reject those. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-coalesce-vars", "no-thread-jumps", "align-jumps=1")
#endif

/* On Windows, GCC aligns the stack to 16 bytes only, but spills wider vectors with moves that need
 * more (its bug 54412). So the assembler is told to write unaligned moves in their place. */
#if defined(_WIN64) && defined(__GNUC__) && !defined(__clang__)
__asm__(".ifndef .Lconvoy_unaligned\n.set .Lconvoy_unaligned, 1\n"
        ".irp kind, ps, pd\n"
        ".macro vmova\\kind operands:vararg\nvmovu\\kind \\operands\n.endm\n"
        ".endr\n"
        ".irp bits, , 32, 64\n"
        ".macro vmovdqa\\bits operands:vararg\nvmovdqu\\bits \\operands\n.endm\n"
        ".endr\n"
        ".endif");
#endif

#include "core/compiler.h"
#include "kernels/isa.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Register tiles are arrays of vectors. They stay in registers only if every loop over them is
 * unrolled, in a function inlined where the loop's bound is a constant. */
#if defined(CONVOY_SANITIZED) || defined(SIMD_ROLLED) || !defined(__GNUC__)
/* Instrumenting unrolled tiles takes many minutes, and the loops make the same accesses. */
#define ALWAYS_INLINE static inline
#define UNROLLED
#else
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#if defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif
#endif

/* The vector whose lane `i` holds `value`: a way to write any operation, but for the scalar set. */
#define BY_LANE(i, value)                                                                          \
    __extension__({                                                                                \
        vec by_lane = {0};                                                                         \
        for (size_t i = 0; (i) < LANES; (i)++) {                                                   \
            by_lane[i] = (value);                                                                  \
        }                                                                                          \
        by_lane;                                                                                   \
    })

#if defined(SIMD_SCALAR)
#include "kernels/simd/scalar.h"
#elif defined(SIMD_AVX512)
#include "kernels/simd/avx512.h"
#elif defined(SIMD_AVX512_EMULATED) || defined(SIMD_AVX2_EMULATED) || defined(SIMD_NEON_EMULATED)
#include "kernels/simd/emulated.h"
#elif defined(SIMD_AVX2)
#include "kernels/simd/avx2.h"
#elif defined(SIMD_NEON)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/generic.h"
#endif

#if LANES > 1
#include "kernels/simd/extensions.h"
#endif

/* The generic and scalar sets run only where no other can, so they leave out some specialised
 * loops. */
#define IS_FALLBACK (SIMD_ISA == ISA_GENERIC || LANES == 1)

/* For a loop that a fallback leaves rolled, to save room. */
#if defined(SIMD_GENERIC) || defined(SIMD_SCALAR)
#define UNROLLED_UNLESS_FALLBACK
#else
#define UNROLLED_UNLESS_FALLBACK UNROLLED
#endif

/* As __builtin_prefetch. The cores that the scalar set is for have little or no cache. */
#define PREFETCHES (LANES > 1)
#if PREFETCHES
#define PREFETCH(address, for_writing, locality) __builtin_prefetch(address, for_writing, locality)
#else
#define PREFETCH(address, for_writing, locality) ((void)(address))
#endif

/* Hides where a pointer came from. Otherwise compilers precompute every address of an unrolled
 * loop, run out of registers and reload them from the stack. */
ALWAYS_INLINE const void *opaque(const void *pointer) {
#if LANES > 1
    __asm__ volatile("" : "+r"(pointer));
#endif
    return pointer;
}

ALWAYS_INLINE size_t opaque_offset(size_t offset) {
#if LANES > 1
    __asm__ volatile("" : "+r"(offset));
#endif
    return offset;
}

ALWAYS_INLINE vec vec_zero(void) {
    return vec_broadcast(0);
}

/* vec_fma for the sums of a tile that fills the registers. Left to choose among the three forms of
 * the instruction, GCC moves the sums around until some spill. */
ALWAYS_INLINE vec vec_accumulate(vec a, vec b, vec sum) {
#if defined(SIMD_AVX2) || defined(SIMD_AVX512)
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

/* vec_accumulate that also stays in its place among others. GCC would reorder them, and so need
 * more operands in registers at once. */
ALWAYS_INLINE vec vec_accumulate_in_order(vec a, vec b, vec sum) {
#if defined(SIMD_AVX2) || defined(SIMD_AVX512)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

/* Keeps a NaN. */
ALWAYS_INLINE vec vec_clamp(vec value, vec min, vec max) {
    return vec_min(max, vec_max(min, value));
}

/* Each combines neighbouring lanes: a0+a1 b0+b1 a2+a3 b2+b3 ... */
ALWAYS_INLINE vec vec_add_pairs(vec a, vec b) {
    return vec_evens(a, b) + vec_odds(a, b);
}

ALWAYS_INLINE vec vec_max_pairs(vec a, vec b) {
    return vec_max(vec_evens(a, b), vec_odds(a, b));
}

/* Without masked moves these take a dozen instructions, too many to repeat in every unrolled loop.
 */
static NEVER_INLINE MAYBE_UNUSED vec load_few(const float *from, size_t count) {
    return vec_load_first(from, count);
}

static NEVER_INLINE MAYBE_UNUSED void store_few(float *to, vec value, size_t count) {
    vec_store_first(to, value, count);
}

/* For the last vector of a row: `count` floats remain, at least one and maybe more than LANES. */
ALWAYS_INLINE vec vec_load_up_to(const float *from, size_t count) {
    if (HAS_MASKED_MOVES && !IS_CONSTANT(count)) {
        return vec_load_first(from, count < LANES ? count : LANES);
    }
    return LANES == 1 || count >= LANES ? vec_load(from) : load_few(from, count);
}

ALWAYS_INLINE void vec_store_up_to(float *to, vec value, size_t count) {
    if (HAS_MASKED_MOVES && !IS_CONSTANT(count)) {
        vec_store_first(to, value, count < LANES ? count : LANES);
    } else if (LANES == 1 || count >= LANES) {
        vec_store(to, value);
    } else {
        store_few(to, value, count);
    }
}

#endif
