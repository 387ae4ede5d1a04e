# convoy_add_plugin(NAME SOURCES FILE... [SETS SET...] [PREFIX TEXT] [GEMM])
#
# Makes the plugin NAME.so on the kit, always optimised. SOURCES are compiled once for each
# instruction set of the target CPU, or for those of SETS that it has.
# Each starts with kit/kit.h, whether or not it says so. PREFIX goes before the kernels' names. GEMM
# adds the GEMM tile. Options and include folders that you give the target NAME reach every set.
function(convoy_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg GEMM PREFIX "SOURCES;SETS")
  set(faults ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES})
  if(faults)
    message(FATAL_ERROR "convoy_add_plugin(${name}): unknown, or without a value: ${faults}")
  endif()
  if(NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "convoy_add_plugin(${name}) needs SOURCES FILE...")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "convoy's kit is C: add C to the languages of your project()")
  endif()
  if(NOT DEFINED CONVOY_ISAS)
    include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/convoy-isas.cmake)
  endif()
  set(sets ${CONVOY_ISAS})
  foreach(isa IN LISTS arg_SETS)
    if(NOT isa MATCHES "^(generic|avx2|avx512|neon)$")
      message(FATAL_ERROR "convoy_add_plugin(${name}): ${isa} is not generic, avx2, avx512 or neon")
    endif()
  endforeach()
  if(DEFINED arg_SETS)
    list(JOIN arg_SETS "|" wanted)
    list(FILTER sets INCLUDE REGEX "^(${wanted})$")
  endif()
  if(NOT sets)
    message(FATAL_ERROR "convoy_add_plugin(${name}): the target CPU has only ${CONVOY_ISAS}")
  endif()

  get_target_property(folders convoy::kit INTERFACE_INCLUDE_DIRECTORIES)
  list(GET folders 0 top)
  string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" top "${top}")
  set(sources ${arg_SOURCES} $<$<BOOL:${arg_GEMM}>:${top}/kit/gemm.c> ${top}/kit/kit.c)

  add_library(${name} MODULE)
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_link_libraries(${name} PRIVATE convoy::kit m)
  # What a plugin lacks must not come from convoy's library, which may be another release's.
  # Clang's sanitizers leave their own symbols undefined.
  if(NOT CONVOY_SANITIZE AND NOT CONVOY_FUZZ AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
  foreach(isa IN LISTS sets)
    set(objects ${name}_${isa})
    add_library(${objects} OBJECT ${sources})
    set_target_properties(${objects} PROPERTIES
      POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
    target_compile_features(${objects} PRIVATE c_std_11)
    target_compile_definitions(${objects} PRIVATE
      _GNU_SOURCE ${CONVOY_SIMD_${isa}} KERNEL_PREFIX="${arg_PREFIX}"
      $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
    target_compile_options(${objects} PRIVATE
      -O2 -ffp-contract=off ${CONVOY_FLAGS_${isa}} "SHELL:-include kit/kit.h"
      $<TARGET_PROPERTY:${name},COMPILE_OPTIONS>)
    target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
