convoy_simd_sources(tensor dense.c matmul.c matvec.c merge.c normalize.c overlap_add.c
  pool.c reduce.c resample.c scatter_planes.c separable_pool.c softmax.c unary.c)
convoy_simd_sources(types AUTOVECTORIZED cast.c integer.c masks.c)
convoy_simd_sources(moves AUTOVECTORIZED binary.c copy.c interleave.c transpose.c)
