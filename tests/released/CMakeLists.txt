# What release 0.1.0 promised. Its header and the two -v1 files, which it wrote, are never edited.
convoy_test(tuning_file)
target_compile_definitions(test_released_tuning_file PRIVATE
  FIXTURE="${CMAKE_CURRENT_SOURCE_DIR}/tuning-v1.txt")

add_library(released_plugin MODULE plugin.c)
add_executable(test_released_program program.c)
add_dependencies(test_released_program released_plugin)
target_compile_definitions(test_released_program PRIVATE
  PLUGIN="$<TARGET_FILE:released_plugin>" MNIST="${PROJECT_SOURCE_DIR}/cli/builtin/mnist8.onnx")
target_link_libraries(test_released_program PRIVATE PkgConfig::CMOCKA
  $<IF:$<BOOL:${CONVOY_INSTALL}>,convoy::model_shared,convoy::model>)
convoy_register_test(released/program test_released_program)

if(Python3_FOUND)
  add_test(NAME released/result_file
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/result_file.py)
  set_tests_properties(released/result_file PROPERTIES
    ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/track)
endif()
if(Python3_FOUND AND CONVOY_INSTALL)
  add_test(NAME released/abi
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/abi.py ${CMAKE_C_COMPILER}
      $<TARGET_FILE:convoy_dispatch_shared> $<TARGET_FILE:convoy_model_shared>)
endif()
