convoy_simd_sources(naive_int8 naive.c SETS generic)
convoy_simd_sources(int8 store.c SCALAR)
convoy_simd_sources(byte_passes passes.c SCALAR AUTOVECTORIZED)

convoy_sources(dispatch direct/layout.c)
convoy_simd_sources(int8_band direct/band.c SCALAR)
set(direct direct/direct.c direct/tile.c)
convoy_simd_sources(int8_direct ${direct} SCALAR)
convoy_simd_sources(int8_short direct/excess.c direct/short.c direct/short_tile.c SETS avx2)

convoy_simd_sources(int8_transforms winograd/transforms.c)
set(winograd winograd/products.c winograd/winograd.c)
convoy_simd_sources(int8_winograd ${winograd})
convoy_simd_sources(int8_depthwise depthwise.c SETS generic avx2 neon)
convoy_simd_sources(int8_vnni ${direct} depthwise.c ${winograd} SETS avx2 FEATURE avx_vnni)
convoy_simd_sources(int8_vnni ${direct} depthwise.c ${winograd} SETS avx512 FEATURE avx512_vnni)
convoy_simd_sources(int8_sdot ${direct} depthwise.c SETS neon FEATURE neon_dot)

convoy_simd_sources(int8_small small.c SETS scalar)
