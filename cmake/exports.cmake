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
set(CONVOY_KERNEL_PARTS fft_forward fft_inverse gemm gemm_cycles load_channels load_pixels
  load_tiles merge_patch merge_pixels merge_row multiply_bundle multiply_spectra pack_bias
  pack_panel pack_panels pack_winograd requantize slide_function store_channels store_tiles strip_steps_4_3
  strip_steps_4_5 strip_steps_6_1 strip_steps_6_3 strip_steps_6_5 strips_3x3 strips_large tile_rows
  transform_inputs transform_outputs add_tap_sizes choose_input_factors dot_cycles dot_products
  inner_product pack_scaled pack_weight_sums scale_pixels scale_weights strassen_product sum_pixel_pair
  multiply_integer_tiles multiply_integer_tiles_vnni transform_bytes transform_integer_filters
  transform_products next_band band_input panel_products sum_products sum_products_vnni
  store_products store_products_vnni remove_excess sum_short_products)

# What only the dispatch library itself calls, besides those.
set(CONVOY_INNER_PARTS are_wide blank_length budget_race builtin_fingerprint builtin_kernel_count
  builtin_kernels cgroup_cpus check_fail consider_kernel crop crop_batch cut_into_pieces decode_x86
  fft_channels fft_estimate fft_lay_out fft_locate fft_needs fft_pack fft_packed_bytes fft_plan
  fft_refuses fft_run forcing_check_nodes forcing_read forcing_release guarded_create guarded_destroy
  guarded_intact guarded_seal is_untouched isolate lay_out_byte_panels list_candidates list_in_error
  pack_byte_panels plan_direct plausible_caches plugin_fingerprint plugin_has_tasks plugin_row
  quantize_request race_buffers_release race_sample ready_kernel ready_kernel_release release_trial
  run_ready_kernel run_trial selects session_keep session_recall set_strides stand_in_bytes
  stand_in_next stand_in_repeat stand_in_reserve store_key store_open store_release store_remember
  table_find table_put table_read table_release table_write tuning_file_read tuning_file_update
  write_direct_tables)

function(convoy_limit_exports name)
  set(public "CONVOY_${PROJECT_VERSION_MAJOR}")
  if(name STREQUAL "dispatch")
    convoy_read_public_functions(functions)
    set(script "${public} { global: ${functions}; };\n")
    list(TRANSFORM CONVOY_INNER_PARTS PREPEND convoy_ OUTPUT_VARIABLE parts)
    string(APPEND parts "; ")
    foreach(isa IN LISTS CONVOY_ISAS)
      foreach(part IN LISTS CONVOY_KERNEL_PARTS)
        string(APPEND parts "convoy_${part}_${isa}; ")
      endforeach()
    endforeach()
    string(APPEND script
      "CONVOY_PRIVATE_${PROJECT_VERSION} { global: convoy_*; local: ${parts}*; };\n")
  else()
    set_target_properties(convoy_${name} convoy_${name}_shared PROPERTIES C_VISIBILITY_PRESET hidden)
    set(script "${public} { global: convoy_*; local: *; };\n")
  endif()
  set(file ${PROJECT_BINARY_DIR}/convoy_${name}.map)
  file(CONFIGURE OUTPUT ${file} CONTENT "${script}")
  set_target_properties(convoy_${name}_shared PROPERTIES LINK_DEPENDS ${file})
  target_link_options(convoy_${name}_shared PRIVATE
    LINKER:--version-script=${file},-Bsymbolic-functions,--no-undefined,-z,noseparate-code
    $<$<BOOL:${CONVOY_PACKS_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
endfunction()
