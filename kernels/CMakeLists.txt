convoy_sources(dispatch list.c)
convoy_simd_sources(naive naive/naive.c SETS generic AUTOVECTORIZED)
convoy_simd_sources(conv SCALAR
  direct/depthwise_tiles.c
  direct/tiled.c
  epilogue/activation.c
  gemm/gemm.c
  gemm/panels.c
  passes/passes.c
  prologue/load.c
  winograd/filters.c
  winograd/products.c
  winograd/tiles.c
  winograd/tiling.c
  winograd/winograd.c)
convoy_simd_sources(vector_conv
  direct/depthwise_strips.c
  direct/grouped.c
  direct/strip_3x3.c
  direct/strip_large.c
  im2col/im2col.c
  rows/rows.c
  rows/slide.c
  rows/strip.c)
convoy_simd_sources(phases winograd/phases.c SETS avx2 avx512 neon)
convoy_simd_sources(compact winograd/compact.c SETS avx512)
convoy_simd_sources(dot direct/dot.c SETS avx2 avx512)

convoy_simd_sources(pointwise pointwise/channel_scales.c SETS avx2 avx512)
convoy_simd_sources(inner inner/inner.c inner/product.c inner/scaling.c SETS avx512)
convoy_simd_sources(strassen strassen/operands.c strassen/product.c strassen/strassen.c SETS avx2)

convoy_sources(dispatch fft/cost.c fft/layout.c fft/pack.c fft/plan.c fft/tasks.c)
convoy_simd_sources(fft fft/fft.c fft/product.c fft/tiles.c fft/transform.c SETS avx2 avx512 neon)

add_subdirectory(int8)
add_subdirectory(tensor)
add_subdirectory(probe)
