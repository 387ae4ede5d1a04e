convoy_simd_sources(probe probe.c HOST_ONLY)
