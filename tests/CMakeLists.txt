pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CONVOY_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH
  "Other people's models and data sets. Tests that need them are skipped when it is missing")

# Python runs on the host, even where the programs that it starts are emulated.
find_package(Python3 3.11)
if(Python3_FOUND)
  set_property(TARGET Python3::Interpreter PROPERTY CROSSCOMPILING_EMULATOR)
endif()
if(NOT CMAKE_CROSSCOMPILING)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_SOURCE_DIR}/support/launch)
endif()

# convoy_register_test(NAME TARGET [ARGUMENT...]) runs a cmocka program. One that passes no case and
# skips some is reported as skipped. cmocka lists failures last, so they never match the pattern.
function(convoy_register_test name target)
  add_test(NAME ${name} COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES
    SKIP_REGULAR_EXPRESSION "PASSED  . 0 test.* SKIPPED TEST.S.\n$")
endfunction()

# convoy_test(NAME [LIBRARY...]) builds and registers NAME.c as the test FOLDER/NAME.
function(convoy_test name)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(target test_${folder}_${name})
  add_executable(${target} ${name}.c)
  target_compile_definitions(${target} PRIVATE SHARED_DIR="${CONVOY_SHARED_DIR}")
  target_link_libraries(${target} PRIVATE ${ARGN} convoy::dispatch PkgConfig::CMOCKA)
  convoy_register_test(${folder}/${name} ${target})
endfunction()

# convoy_fuzzer(NAME [LIBRARY...]) builds NAME.c as the libFuzzer program fuzz_NAME. Without
# CONVOY_FUZZ the file is only compiled, which keeps it in step with the code that it calls.
function(convoy_fuzzer name)
  if(CONVOY_FUZZ)
    add_executable(fuzz_${name} ${name}.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set(seeds ${CMAKE_CURRENT_BINARY_DIR}/${name}_seeds)
    file(MAKE_DIRECTORY ${seeds})
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} -seed=1 -runs=5000 ${seeds})
  else()
    add_library(fuzz_${name} OBJECT ${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} convoy::dispatch)
endfunction()

add_subdirectory(core)
add_subdirectory(measure)
add_subdirectory(kernels)
add_subdirectory(dispatch)
add_subdirectory(model)
add_subdirectory(graphs)
add_subdirectory(study)
add_subdirectory(released)
if(CONVOY_BUILD_COMMAND)
  add_subdirectory(cli)
  add_subdirectory(compile)
endif()
if(CONVOY_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(TARGET convoy_compare)
  add_subdirectory(compare)
endif()
add_subdirectory(fuzz)
