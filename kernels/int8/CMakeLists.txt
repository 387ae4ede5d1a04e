convoy_simd_sources(naive_int8 naive.c SETS generic)
convoy_simd_sources(int8 store.c)
convoy_simd_sources(byte_passes passes.c SCALAR AUTOVECTORIZED)
