/* The kit: the parts that convoy's own kernels are made of, for writing a plugin in the same way.
 * Include this first, end the source with DEFINE_KERNEL, and compile it with kit.c.
 *
 * UNSTABLE. Any release may change what this header brings in, so a source may need edits to build
 * on a later kit. A plugin that is already built keeps working: it holds its own copy of the kit,
 * which speaks to convoy through convoy/kernel.h alone. */
#ifndef CONVOY_KIT_KIT_H
#define CONVOY_KIT_KIT_H

#ifdef CONVOY_KERNELS_ISA_H
#error "include kit/kit.h before any header from kernels/"
#endif

/* Unless the build names the instruction set, it is the best that the compiler's flags allow. */
#if defined(SIMD_GENERIC) || defined(SIMD_AVX2) || defined(SIMD_AVX512) ||                         \
    defined(SIMD_AVX512_EMULATED) || defined(SIMD_NEON)
#elif defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__AVX512VL__) && defined(__FMA__)
#define SIMD_AVX512
#elif defined(__AVX512F__)
#error "the kit's avx512 needs -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma"
#elif defined(__AVX2__) && defined(__FMA__)
#define SIMD_AVX2
#elif defined(__AVX__)
#error "the kit's avx2 needs -mavx2 -mfma"
#elif defined(__aarch64__)
#define SIMD_NEON
#else
#define SIMD_GENERIC
#endif

/* Goes before each kernel's name, so that a copy of a built-in kernel can run beside it. */
#ifndef KERNEL_PREFIX
#define KERNEL_PREFIX ""
#endif

/* For code that runs as the plugin loads, perhaps on a CPU that lacks its instruction set. Turning
 * off SSE3 turns off all that came after it. */
#if defined(__x86_64__)
#define ON_ANY_CPU __attribute__((target("no-sse3")))
#else
#define ON_ANY_CPU
#endif

/* DEFINE_KERNEL starts with this, which puts the kernel on the plugin's list. */
#define ANNOUNCE_KERNEL(label)                                                                     \
    __attribute__((visibility("hidden"))) task_fn SIMD_NAME(convoy_##label);                       \
    __attribute__((visibility("hidden"))) extern const struct conv_kernel SIMD_NAME(               \
        convoy_kernel_##label);                                                                    \
    ON_ANY_CPU __attribute__((constructor)) static void announce_##label(void) {                   \
        static convoy_kernel announced = {.name = KERNEL_PREFIX #label "_" SIMD_TEXT};             \
        convoy_kit_announce(&SIMD_NAME(convoy_kernel_##label), &announced);                        \
    }

#include "convoy/kernel.h"
#include "kernels/simd/simd.h"

#include <math.h>
#include <stdlib.h>

#define convoy_activation_facts SIMD_NAME(convoy_activation_facts)

/* convoy's shared library exports functions of the same names, for structs that may have changed.
 * Hidden, the plugin's own are never taken for those, and a missing one fails the link. */
#pragma GCC visibility push(hidden)

#include "kernels/gemm/panels.h"
#include "kernels/gemm/upcoming.h"
#include "kernels/padding.h"
#include "kernels/prologue/load.h"
#include "kernels/simd/exponential.h"
#include "kernels/tensor/tensor.h"

/* Completes `announced`, which has its name, so that it stands for `kernel`, and lists it. */
#define convoy_kit_announce SIMD_NAME(convoy_kit_announce)
ON_ANY_CPU void convoy_kit_announce(const struct conv_kernel *kernel, convoy_kernel *announced);

#pragma GCC visibility pop

#endif
