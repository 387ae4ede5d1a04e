convoy_simd_sources(tensor dense.c matmul.c matvec.c merge.c normalize.c overlap_add.c
  pool.c reduce.c resample.c scatter_planes.c separable_pool.c softmax.c unary.c)
# At -O3 these many plain loops would each get an unrolled tail, and take twice the room.
convoy_simd_sources(types cast.c integer.c masks.c)
set_source_files_properties(cast.c integer.c masks.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
convoy_simd_sources(attention attention.c)
convoy_simd_sources(norms group_norm.c response_norm.c row_norm.c)
convoy_simd_sources(moves AUTOVECTORIZED binary.c copy.c interleave.c transpose.c)
convoy_simd_sources(lookup grid_sample.c lookup.c)
convoy_simd_sources(scans AUTOVECTORIZED ranking.c running_sum.c)
