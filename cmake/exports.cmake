# What the shared libraries export.
#
# The functions that the headers mark CONVOY_API have the symbol version CONVOY_0. The other libraries
# and compiled models also call internals of the dispatch library. Those have a version that changes
# with every release, so that the loader refuses a mixture.

# Sets `names` to the dispatch library's public functions.
function(convoy_read_public_functions names)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/convoy/*.h)
  list(FILTER headers EXCLUDE REGEX "/(model|study)[^/]*$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(found "")
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\nCONVOY_API[^(;]+\\(" declarations "${text}")
    list(TRANSFORM declarations REPLACE "^.*[ *\n]([a-z0-9_]+)\\($" "\\1")
    list(APPEND found ${declarations})
  endforeach()
  set(${names} ${found} PARENT_SCOPE)
endfunction()

# The kernels' tables of functions take thousands of relocations, which a recent loader reads packed.
if(NOT CMAKE_CROSSCOMPILING)
  include(CheckCSourceRuns)
  set(CMAKE_REQUIRED_LINK_OPTIONS -pie -Wl,--fatal-warnings,-z,pack-relative-relocs)
  set(CMAKE_REQUIRED_FLAGS -fPIE)
  check_c_source_runs("int x, *p = &x; int main(void) { return p != &x; }" CONVOY_PACKS_RELOCATIONS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  unset(CMAKE_REQUIRED_FLAGS)
endif()

# Parts of every set that only the kernels call. Exporting a symbol takes about 60 bytes.
set(CONVOY_KERNEL_PARTS activate fft_forward fft_inverse gemm gemm_cycles load_channels load_pixels
  load_tiles merge_patch merge_pixels merge_row multiply_bundle multiply_spectra pack_bias
  pack_panel pack_panels pack_winograd requantize slide_function store_channels store_tiles strip_steps_4_3
  strip_steps_4_5 strip_steps_6_1 strip_steps_6_3 strip_steps_6_5 strips_3x3 strips_large tile_rows
  transform_inputs transform_outputs
  multiply_integer_tiles multiply_integer_tiles_vnni transform_bytes transform_integer_filter
  transform_products next_band band_input panel_products sum_products sum_products_vnni
  store_products store_products_vnni remove_excess sum_short_products)

function(convoy_limit_exports name)
  set(public "CONVOY_${PROJECT_VERSION_MAJOR}")
  if(name STREQUAL "dispatch")
    convoy_read_public_functions(functions)
    set(script "${public} { global: ${functions}; };\n")
    set(parts "")
    foreach(isa IN LISTS CONVOY_ISAS)
      foreach(part IN LISTS CONVOY_KERNEL_PARTS)
        string(APPEND parts "convoy_${part}_${isa}; ")
      endforeach()
    endforeach()
    string(APPEND script
      "CONVOY_PRIVATE_${PROJECT_VERSION} { global: convoy_*; local: ${parts}*; };\n")
  else()
    set_target_properties(convoy_${name} PROPERTIES C_VISIBILITY_PRESET hidden)
    set(script "${public} { global: convoy_*; local: *; };\n")
  endif()
  set(file ${PROJECT_BINARY_DIR}/convoy_${name}.map)
  file(CONFIGURE OUTPUT ${file} CONTENT "${script}")
  set_target_properties(convoy_${name}_shared PROPERTIES LINK_DEPENDS ${file})
  target_link_options(convoy_${name}_shared PRIVATE
    LINKER:--version-script=${file},-Bsymbolic-functions,--no-undefined,-z,noseparate-code
    $<$<BOOL:${CONVOY_PACKS_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
endfunction()
