convoy_simd_sources(tensor SCALAR attention.c binary.c cast.c copy.c dense.c integer.c
  matmul.c matvec.c merge.c normalize.c overlap_add.c pool.c reduce.c resample.c row_norm.c
  scatter_planes.c separable_pool.c softmax.c transpose.c unary.c)
convoy_simd_sources(moves SCALAR AUTOVECTORIZED interleave.c)
convoy_simd_sources(rare SCALAR RARE grid_sample.c group_norm.c lookup.c masks.c ranking.c response_norm.c)
convoy_simd_sources(scans SCALAR RARE AUTOVECTORIZED running_sum.c)
convoy_simd_sources(quantizers SCALAR RARE AUTOVECTORIZED quantize.c int8/pools.c)
convoy_simd_sources(bytes SCALAR RARE int8/elementwise.c int8/planes.c int8/runs.c int8/softmax.c)

# At -O3 their many plain loops would each get an unrolled tail, and take twice the room.
set_source_files_properties(copy.c masks.c transpose.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
set_source_files_properties(cast.c integer.c PROPERTIES COMPILE_OPTIONS "${CONVOY_PLAIN_LOOPS}")
