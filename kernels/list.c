/* The one list that the dispatcher, tuner, checker and benchmarks all walk. */
#include "core/size.h"
#include "kernels/kernel.h"

// clang-format off
#define EVERY_SET(set, isa, ROW) \
    ROW(im2col_##set) \
    ROW(winograd_2x2_3x3_##set) \
    ROW(winograd_4x4_3x3_##set) \
    ROW(winograd_6x6_3x3_##set) \
    ROW(winograd_2x2_5x5_##set) \
    ROW(winograd_3x3_5x5_##set) \
    ROW(winograd_4x4_5x5_##set) \
    ROW(winograd_rows_4_3_##set) \
    ROW(winograd_rows_6_3_##set) \
    ROW(winograd_rows_4_5_##set) \
    ROW(winograd_rows_6_5_##set) \
    ROW(direct_rows_##set) \
    ROW(direct_depthwise_strips_##set) \
    ROW(direct_depthwise_tiles_##set) \
    ROW(direct_grouped_##set) \
    TILES_##set(ROW) \
    INT8_##set(ROW)

/* The generic set is a fallback, and does without these. */
#define SPECIALISTS(set, ROW) \
    ROW(winograd_2x2_3x3_stride2_##set) \
    ROW(winograd_4x4_3x3_stride2_##set) \
    ROW(winograd_5x5_3x3_stride2_##set) \
    ROW(winograd_phases_7_2_##set) \
    ROW(winograd_phases_6_3_##set) \
    ROW(winograd_phases_7_4_##set) \
    ROW(fft_short_##set) ROW(fft_medium_##set) ROW(fft_long_##set)

/* Each set has the tile sizes that suit its registers. */
#define TILES_generic(ROW) ROW(direct_6x8_generic)
#define TILES_avx2(ROW) ROW(direct_6x16_avx2) ROW(direct_4x24_avx2) ROW(direct_paired_avx2) \
    ROW(direct_dot_avx2) \
    ROW(winograd_strassen_6x16_avx2) SPECIALISTS(avx2, ROW)
#define TILES_avx512(ROW) ROW(direct_6x64_avx512) ROW(direct_9x48_avx512) ROW(direct_10x32_avx512) \
    ROW(direct_paired_avx512) ROW(direct_dot_avx512) SPECIALISTS(avx512, ROW) \
    ROW(winograd_4x4_3x3_compact_avx512) ROW(winograd_inner_5x64_avx512) ROW(winograd_inner_7x48_avx512)
#define TILES_neon(ROW) ROW(direct_6x16_neon) ROW(direct_10x8_neon) SPECIALISTS(neon, ROW)

/* The 8-bit kernels, without and with instructions for dot products. */
#define INT8_WINOGRAD(set, ROW) ROW(winograd_int8_2x2_3x3_##set) ROW(winograd_int8_4x4_3x3_##set)
#define INT8_generic(ROW) ROW(direct_int8_6x8_generic) ROW(direct_int8_depthwise_generic) \
    INT8_WINOGRAD(generic, ROW)
#define INT8_avx2(ROW) \
    ROW(direct_int8_6x16_avx2) ROW(direct_int8_short_4x16_avx2) ROW(direct_int8_depthwise_avx2) \
    ROW(direct_int8_depthwise_pixels_avx2) \
    INT8_WINOGRAD(avx2, ROW) ROW(winograd_int8_4x4_3x3_stride2_avx2) \
    ROW(direct_int8_6x16_vnni_avx2)
#define INT8_avx512(ROW) ROW(direct_int8_6x64_vnni_avx512) ROW(direct_int8_depthwise_vnni_avx512) \
    INT8_WINOGRAD(vnni_avx512, ROW)
#define INT8_neon(ROW) ROW(direct_int8_4x16_neon) ROW(direct_int8_depthwise_neon) \
    INT8_WINOGRAD(neon, ROW) ROW(winograd_int8_4x4_3x3_stride2_neon) \
    ROW(direct_int8_4x16_sdot_neon) ROW(direct_int8_depthwise_sdot_neon)

#define GENERIC_ONLY(ROW) ROW(naive_generic) ROW(naive_int8_generic)

#define SCALAR(ROW) ROW(direct_4x4_scalar) ROW(direct_depthwise_tiles_scalar) \
    ROW(winograd_2x2_3x3_scalar) ROW(winograd_4x4_3x3_scalar) \
    ROW(direct_int8_small_scalar) ROW(direct_int8_small_wide_scalar)

/* This file is built twice: for the libraries, and for dispatch/targets/. */
#if defined(CONVOY_FOR_TARGETS)
#define KERNELS(ROW) GENERIC_ONLY(ROW) EVERY_SET(generic, , ROW) \
    EVERY_SET(avx2, , TWIN_##ROW) EVERY_SET(avx512, , TWIN_##ROW) EVERY_SET(neon, , TWIN_##ROW) \
    SCALAR(ROW)
#define LIST convoy_portable_kernels
#define COUNT convoy_portable_kernel_count
#else
#define KERNELS(ROW) GENERIC_ONLY(ROW) FOR_EACH_ISA(EVERY_SET, ROW)
#define LIST convoy_builtin_kernels
#define COUNT convoy_builtin_kernel_count
#endif
// clang-format on

#define DECLARATION(name)                                                                          \
    extern __attribute__((visibility("hidden"))) const struct conv_kernel convoy_kernel_##name;
#define ADDRESS(name) &convoy_kernel_##name,
#define TWIN_DECLARATION(name) DECLARATION(name##_twin)
#define TWIN_ADDRESS(name) ADDRESS(name##_twin)

KERNELS(DECLARATION)

const struct conv_kernel *const LIST[] = {KERNELS(ADDRESS)};
const size_t COUNT = COUNT_OF(LIST);
