# The lists of layers become C strings.
foreach(list shapes shapes-int8)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list}.tsv)
  file(READ ${list}.tsv bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" ${list} "${bytes}")
endforeach()
configure_file(layers.c.in layers.c @ONLY)
add_library(convoy_bench_layers STATIC ${CMAKE_CURRENT_BINARY_DIR}/layers.c)
target_link_libraries(convoy_bench_layers PUBLIC convoy::study)

if(CONVOY_BUILD_COMMAND)
  add_subdirectory(compare)
endif()

enable_language(CXX)
find_package(benchmark REQUIRED)
add_library(convoy_bench_fixture STATIC fixture.c)
add_executable(convoy-bench convolutions.c main.c probes.c shim.cc)
set_target_properties(convoy-bench PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
# From 1.8, Google Benchmark wants a unit after a time.
target_compile_definitions(convoy-bench PRIVATE
  CONVOY_BENCHMARK_SECONDS="$<$<VERSION_GREATER_EQUAL:${benchmark_VERSION},1.8>:s>"
  CONVOY_BENCH_VERSION="${PROJECT_VERSION}"
  CONVOY_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
target_link_libraries(convoy-bench PRIVATE
  convoy_bench_fixture convoy_bench_layers convoy::dispatch benchmark::benchmark)
set_target_properties(convoy-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
