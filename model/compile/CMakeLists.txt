# What generated code may copy: see embedded.h.
set(top ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE embedded RELATIVE ${top} CONFIGURE_DEPENDS
  ${top}/core/*.h ${top}/include/*.h ${top}/kernels/*.[ch] ${top}/dispatch/stages.[ch]
  ${CMAKE_CURRENT_SOURCE_DIR}/standalone/texts/*.[ch])
list(APPEND embedded dispatch/compiled/runtime.h model/compile/harness.h)
list(TRANSFORM embedded PREPEND ${top}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DTOP=${top} "-DFILES=${embedded}" -DOUTPUT=embedded_files.c
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${embedded_paths}
  VERBATIM)

get_property(builds GLOBAL PROPERTY CONVOY_RECORDED_BUILDS)
file(CONFIGURE OUTPUT simd_sources.c CONTENT [[
#include "model/compile/embedded.h"
const struct simd_source simd_sources[] = {
@builds@{0}};
]])

# A library of its own, so that programs which only run models do not link it.
add_library(convoy_c_writer STATIC
  header.c main_file.c source.c steps.c text.c
  extract/expression.c extract/layout.c extract/linker.c extract/macros.c extract/preprocess.c
  extract/print.c extract/tokens.c extract/unit.c extract/workspace.c
  standalone/builds.c standalone/initializer.c standalone/instructions.c standalone/plan_type.c
  standalone/source.c standalone/weights.c
  ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.c ${CMAKE_CURRENT_BINARY_DIR}/simd_sources.c)
target_compile_definitions(convoy_c_writer PRIVATE CONVOY_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(convoy_c_writer PUBLIC convoy::model convoy_targets)
