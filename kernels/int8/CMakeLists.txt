convoy_simd_sources(naive_int8 naive.c SETS generic)
convoy_simd_sources(int8 store.c SCALAR)
convoy_simd_sources(byte_passes passes.c SCALAR)
set_source_files_properties(passes.c PROPERTIES COMPILE_OPTIONS "${CONVOY_PLAIN_LOOPS}")

convoy_sources(dispatch direct/layout.c)
convoy_simd_sources(int8_band direct/band.c)
set(direct direct/direct.c direct/tile.c)
convoy_simd_sources(int8_direct ${direct} SETS generic avx2 neon)
convoy_simd_sources(int8_short direct/excess.c direct/short.c direct/short_tile.c SETS avx2)

convoy_simd_sources(int8_transforms winograd/transforms.c)
set(winograd winograd/products.c winograd/winograd.c)
convoy_simd_sources(int8_winograd ${winograd} SETS generic avx2 neon)
convoy_simd_sources(int8_depthwise depthwise.c SETS generic avx2 neon)
convoy_simd_sources(int8_pixels depthwise_pixels.c SETS avx2)

# Without VNNI, AVX-512 takes the AVX2 kernels.
convoy_simd_sources(int8_vnni ${direct} SETS avx2 FEATURE avx_vnni)
convoy_simd_sources(int8_vnni ${direct} depthwise.c ${winograd} SETS avx512 FEATURE avx512_vnni)
convoy_simd_sources(int8_sdot ${direct} depthwise.c SETS neon FEATURE neon_dot)

convoy_simd_sources(int8_small small.c SETS scalar)
