/* The kernels below are convoy's own sources with their macros expanded, less all that this model
 * doesn't run. After them come the weights, the plans and the function. */

#if defined(__FAST_MATH__)
#error "The kernels need infinities and exact rounding: build this file with -fno-fast-math."
#endif

/* Only an explicit multiply-add fuses, so that all compilers round alike. GCC also keeps the sums
 * of a tile in registers only if it doesn't merge variables early. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("fp-contract=off", "no-tree-coalesce-vars")
#elif !defined(_MSC_VER)
#pragma STDC FP_CONTRACT OFF
#endif

/* Expanded macros leave conditions that are constant, and constant plans leave branches that never
 * run. Compilers excuse those in a macro or a library, but would warn of them here. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#pragma clang diagnostic ignored "-Wparentheses-equality"
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wunneeded-internal-declaration"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmisleading-indentation"
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#endif

/* A few kernels use C11's _Alignas, which these compilers also take as C99. */
#if defined(__GNUC__) && __STDC_VERSION__ < 201112L
#pragma GCC diagnostic ignored "-Wpedantic"
#endif

#if defined(__GNUC__)
#define CONVOY_ALIGNED(bytes) __attribute__((aligned(bytes)))
#else
#define CONVOY_ALIGNED(bytes) _Alignas(bytes)
#endif

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
