convoy_simd_sources(tensor binary.c copy.c dense.c integer.c matmul.c matvec.c merge.c overlap_add.c
  interleave.c normalize.c pool.c reduce.c resample.c scatter_planes.c
  separable_pool.c softmax.c transpose.c unary.c)
