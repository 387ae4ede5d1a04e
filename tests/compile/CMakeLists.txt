# Built by the CMake function, and linked into one program.
set(mnist ${PROJECT_SOURCE_DIR}/cli/builtin/mnist8.onnx)
convoy_compile_model(by_rule MODEL ${mnist})
convoy_compile_model(portable MODEL ${mnist} ISA generic)
# Every header of the C library includes its own features.h, which this one must not hide.
convoy_compile_model(features MODEL ${mnist} ISA generic KERNEL im2col THREADS 2)
convoy_compile_model(alone MODEL ${mnist} STANDALONE KERNEL naive)
convoy_test(linked by_rule portable features alone convoy::model)
target_compile_definitions(test_compile_linked PRIVATE MNIST="${mnist}")

# The others start the C compiler themselves, as users without CMake do.
set(compiler ${CMAKE_C_COMPILER} -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
  -I${PROJECT_SOURCE_DIR}/include)
if(CONVOY_SANITIZE)
  list(APPEND compiler -fsanitize=${CONVOY_SANITIZE})
endif()
if(CONVOY_FUZZ)
  list(APPEND compiler -fsanitize=fuzzer-no-link)
endif()
set(libraries ${CMAKE_EXE_LINKER_FLAGS} -Wl,--gc-sections,--as-needed $<TARGET_FILE:convoy_dispatch>
  ${SLEEF_LINK_LIBRARIES} ${OpenMP_C_LIBRARIES} -pthread -lm)
list(JOIN compiler " " compiler)
list(JOIN libraries " " libraries)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)

set(tests command matching standalone)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT CONVOY_SANITIZE AND NOT CONVOY_FUZZ
    AND NOT CONVOY_GENERIC_ONLY AND NOT CONVOY_EMULATE_AVX512)
  list(APPEND tests other_cpus)
endif()
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CONVOY_INSTALL AND NOT CMAKE_CROSSCOMPILING
    AND NOT CONVOY_SANITIZE AND NOT CONVOY_FUZZ)
  list(APPEND tests shipping)
endif()
foreach(name IN LISTS tests)
  convoy_test(${name} convoy_cli_test_support)
  target_compile_definitions(test_compile_${name} PRIVATE
    COMPILER="${compiler}" LIBRARIES="${libraries}" EMULATOR="${emulator}"
    BARE_COMPILER="${CMAKE_C_COMPILER} -Wall -Wextra -Werror")
endforeach()

convoy_test(extract convoy_c_writer)
convoy_test(twins convoy_c_writer convoy_model_trials)
target_compile_definitions(test_compile_twins PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(other_cpus IN_LIST tests)
  target_compile_definitions(test_compile_other_cpus PRIVATE COMMAND="$<TARGET_FILE:convoy>")
  set_tests_properties(compile/other_cpus PROPERTIES LABELS slow)
endif()

# The script `check` runs this one, with several compilers.
add_executable(test_compile_everything everything.c joined.c)
target_link_libraries(test_compile_everything PRIVATE convoy_cli_test_support convoy_model_trials)

convoy_register_test(compile/matching_in_full test_compile_matching full)
set_tests_properties(compile/matching_in_full PROPERTIES LABELS slow)
if(shipping IN_LIST tests)
  add_dependencies(test_compile_shipping convoy_dispatch_shared)
  target_compile_definitions(test_compile_shipping PRIVATE
    SHARED_LIBRARY="$<TARGET_FILE:convoy_dispatch_shared>")
  set_tests_properties(compile/shipping PROPERTIES LABELS slow)
endif()
