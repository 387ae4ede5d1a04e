convoy_sources(dispatch
  check/case.c
  check/check.c
  check/guard.c
  check/isolate.c
  check/layer_shape.c
  check/random_request.c
  check/reference.c
  check/search.c
  choice.c
  conv.c
  cpu.c
  cpu_count.c
  dispatcher.c
  forcing.c
  kernel_list.c
  log.c
  plan.c
  plugin.c
  plugin_file.c
  problem.c
  shape_text.c
  steps.c
  tuning/file.c
  tuning/race.c
  tuning/store.c
  tuning/table.c
  tuning/tuner.c)
convoy_simd_sources(passes passes.c)
add_subdirectory(compiled)

set_source_files_properties(tuning/store.c TARGET_DIRECTORY convoy_dispatch
  PROPERTIES COMPILE_DEFINITIONS CONVOY_RELEASE="${PROJECT_VERSION}")
