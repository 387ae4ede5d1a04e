/* Denormal floats can slow arithmetic a hundredfold, so runs treat them as zero.
 *
 *     const float_mode caller = flush_denormals();
 *     ...
 *     restore_float_mode(caller);
 *
 * Writing the control register stalls the pipeline, so it is written only when it must change:
 * inside another such pair, this costs one read. */
#ifndef CONVOY_CORE_FLOAT_MODE_H
#define CONVOY_CORE_FLOAT_MODE_H

#include <stdint.h>

#if defined(__GNUC__) && defined(__x86_64__)

typedef uint32_t float_mode;
#define FLUSH_DENORMALS_BITS 0x8040U /* MXCSR: flush to zero, and denormals are zero */

static inline float_mode read_float_mode(void) {
    float_mode mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode;
}

static inline void write_float_mode(float_mode mode) {
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

#elif defined(__GNUC__) && defined(__aarch64__)

typedef uint64_t float_mode;
#define FLUSH_DENORMALS_BITS 0x1000000U /* FPCR: flush to zero */

static inline float_mode read_float_mode(void) {
    float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void write_float_mode(float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#elif defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)

typedef uint32_t float_mode;
#define FLUSH_DENORMALS_BITS 0x1000000U /* FPSCR: flush to zero */

static inline float_mode read_float_mode(void) {
    float_mode mode;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(mode));
    return mode;
}

static inline void write_float_mode(float_mode mode) {
    __asm__ volatile("vmsr fpscr, %0" : : "r"(mode) : "memory");
}

#else

typedef uint32_t float_mode;
#define FLUSH_DENORMALS_BITS 0U

static inline float_mode read_float_mode(void) {
    return 0;
}

static inline void write_float_mode(float_mode mode) {
    (void)mode;
}

#endif

/* Returns the mode to restore. */
static inline float_mode flush_denormals(void) {
    const float_mode caller = read_float_mode();
    if ((caller | FLUSH_DENORMALS_BITS) != caller) {
        write_float_mode(caller | FLUSH_DENORMALS_BITS);
    }
    return caller;
}

static inline void restore_float_mode(float_mode caller) {
    if ((caller | FLUSH_DENORMALS_BITS) != caller) {
        write_float_mode(caller);
    }
}

#endif
