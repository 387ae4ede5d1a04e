/* Arithmetic on sizes. */
#ifndef CONVOY_CORE_SIZE_H
#define CONVOY_CORE_SIZE_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These two stick at SIZE_MAX on overflow, so one comparison checks a whole expression. */
static inline size_t size_add(size_t a, size_t b) {
    return a + b < a ? SIZE_MAX : a + b;
}

static inline size_t size_mul(size_t a, size_t b) {
#if defined(__GNUC__)
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
#else
    return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
#endif
}

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t value, size_t divisor) {
    return value / divisor + (value % divisor != 0);
}

static inline size_t round_up(size_t value, size_t multiple) {
    return size_mul(divide_up(value, multiple), multiple);
}

#endif
