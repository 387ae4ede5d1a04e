convoy_simd_sources(tensor binary.c copy.c dense.c matmul.c matvec.c merge.c normalize.c
  overlap_add.c pool.c reduce.c resample.c scatter_planes.c separable_pool.c softmax.c unary.c)
convoy_simd_sources(attention attention.c)
convoy_simd_sources(norms group_norm.c response_norm.c row_norm.c)
convoy_simd_sources(moves AUTOVECTORIZED interleave.c)
convoy_simd_sources(transpose transpose.c)
convoy_simd_sources(plain cast.c grid_sample.c integer.c lookup.c masks.c ranking.c
  SETS generic avx2 neon)
convoy_simd_sources(scans AUTOVECTORIZED running_sum.c SETS generic avx2 neon)
convoy_simd_sources(borrowed borrowed.c SETS avx512)

# At -O3 their many plain loops would each get an unrolled tail, and take twice the room.
set_source_files_properties(cast.c copy.c integer.c masks.c transpose.c
  PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
