convoy_library(model convoy::dispatch PkgConfig::PROTOBUF_C m)

get_property(rare_objects GLOBAL PROPERTY CONVOY_RARE_OBJECTS)
convoy_sources(model_shared ${rare_objects})
target_link_libraries(convoy_model_shared PRIVATE PkgConfig::SLEEF)

set(reader ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb-c)
add_custom_command(OUTPUT ${reader}.c ${reader}.h
  COMMAND ${CONVOY_PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/read
    --c_out=${CMAKE_CURRENT_BINARY_DIR} onnx.proto
  DEPENDS read/onnx.proto VERBATIM)
target_include_directories(convoy_model SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

convoy_sources(model ${reader}.c ${reader}.h
  blueprint.c heap.c load.c model.c outline.c refusals.c
  profile.c
  read/constant.c read/files.c read/protobuf.c read/tensor_proto.c read/wire.c
  graph/build.c graph/data.c graph/graph.c graph/inputs.c graph/shape.c graph/types.c
  passes/exact.c passes/fuse.c passes/gelu.c passes/hand_made.c passes/infer.c passes/near_zero.c
  passes/passes.c passes/pattern.c passes/pool_first.c passes/prune.c passes/rewrite.c
  passes/average_first.c passes/prologue.c passes/swish.c
  ops/activation.c ops/arithmetic.c ops/constant.c ops/conv.c ops/conv_transpose.c ops/dense.c
  ops/integer.c ops/op.c ops/pad.c ops/pool.c ops/reduce.c ops/reshape.c ops/resize.c ops/slice.c
  ops/concat.c ops/window.c ops/matmul.c ops/conv_transpose/layer.c ops/conv_transpose/phases.c
  ops/conv_transpose/scatter.c
  ops/range.c ops/tile.c ops/gather.c ops/grid_sample.c ops/indices.c ops/ranking.c
  ops/running_sum.c ops/scatter.c
  graph/flatten.c graph/functions.c graph/names.c ops/if.c
  ops/affine_grid.c ops/cast.c ops/einsum.c ops/logic.c
  ops/attention.c ops/group_norm.c ops/layer_norm.c passes/attention.c passes/norms.c
  passes/branches.c passes/pick_first.c
  ops/quantized/dynamic.c ops/quantized/integer_conv.c
  ops/quantized/integer_matmul.c ops/quantized/layers.c
  ops/quantized/operands.c ops/quantized/qlinear.c passes/port_scales.c
  ops/quantize.c passes/decode.c
  ops/int8/elementwise.c ops/int8/layers.c ops/int8/pools.c
  passes/int8/absorb.c passes/int8/edits.c passes/int8/functions.c passes/int8/layers.c
  passes/int8/raise.c passes/int8/round.c passes/int8/sink.c
  plan/arena.c plan/bands.c
  plan/chains.c passes/rows_first.c
  plan/copies.c plan/emit.c plan/lower.c plan/plan.c plan/planner.c
  plan/prefetch.c plan/view.c
  plan/slots.c plan/tight_arena.c plan/workload.c)

if(CONVOY_BUILD_COMMAND)
  add_subdirectory(compile)
endif()

# libFuzzer's customary name. It lowers the limits in bounds.h.
if(CONVOY_FUZZ)
  target_compile_definitions(convoy_model PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()
