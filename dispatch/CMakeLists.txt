convoy_sources(dispatch
  check/audit.c
  check/byte_case.c
  check/byte_data.c
  check/case.c
  check/check.c
  check/deepest.c
  check/guard.c
  check/integer_reference.c
  check/isolate.c
  check/layer_shape.c
  check/original.c
  check/pieces.c
  check/random_request.c
  check/reference.c
  check/search.c
  check/trial.c
  caches.c
  choice/choose.c
  choice/forcing.c
  conv.c
  cpu.c
  cpu_count.c
  create.c
  create_int8.c
  dispatcher.c
  kernel_info.c
  kernel_list.c
  log.c
  plan.c
  plugin.c
  plugin_file.c
  plugin_row.c
  problem.c
  quantized.c
  shape_text.c
  stages.c
  tuning/budget.c
  tuning/candidates.c
  tuning/crop.c
  tuning/file.c
  tuning/fingerprint.c
  tuning/race.c
  tuning/ready_kernel.c
  tuning/session.c
  tuning/stand_in.c
  tuning/store.c
  tuning/table.c
  tuning/tuner.c
  tuning/workload.c)
add_subdirectory(compiled)
if(CONVOY_BUILD_COMMAND OR CONVOY_BUILD_TESTS)
  add_subdirectory(targets)
endif()

# The checker spends its time in these.
set_source_files_properties(check/integer_reference.c check/reference.c
  TARGET_DIRECTORY convoy_dispatch PROPERTIES COMPILE_OPTIONS "${CONVOY_FOR_LOOPS}")
set_source_files_properties(check/byte_data.c check/case.c TARGET_DIRECTORY convoy_dispatch
  PROPERTIES COMPILE_OPTIONS "${CONVOY_FOR_TILES}")

# Only the command and the tests draw cases and audit. Hidden, this code drops out of the shared library.
# The shared study library has its own copy of the 8-bit data and reference.
set(CONVOY_BYTE_CASES check/byte_case.c check/byte_data.c check/integer_reference.c)
set_property(SOURCE check/audit.c check/deepest.c check/layer_shape.c check/random_request.c
  check/search.c ${CONVOY_BYTE_CASES} TARGET_DIRECTORY convoy_dispatch
  APPEND PROPERTY COMPILE_OPTIONS -fvisibility=hidden)
list(TRANSFORM CONVOY_BYTE_CASES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(CONVOY_BYTE_CASES ${CONVOY_BYTE_CASES} PARENT_SCOPE)
