set(CONVOY_ONNX_NODE_TESTS /usr/share/libonnx-testdata/data/node CACHE PATH
  "ONNX's node tests. Their test is skipped when they are missing")

list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
add_library(convoy_cli_test_support STATIC support/onnx.c support/shell.c support/writers.c)
target_compile_definitions(convoy_cli_test_support PRIVATE
  EMULATOR="${emulator}"
  CONVOY_PATH="$<TARGET_FILE:convoy>"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  SHARED_DIR="${CONVOY_SHARED_DIR}"
  NODE_TESTS="${CONVOY_ONNX_NODE_TESTS}")
target_link_libraries(convoy_cli_test_support PUBLIC convoy_cli_commands PkgConfig::CMOCKA)
add_dependencies(convoy_cli_test_support convoy)

foreach(name check_model demo eval get_mnist8 idx mnist node_tests npy out_of_memory output
    picture_files predict preparation run time usage verify zoo)
  convoy_test(${name} convoy_cli_test_support)
endforeach()
foreach(name info_model run_pictures top)
  convoy_test(${name} convoy_cli_test_support)
endforeach()
convoy_test(int8 convoy_cli_test_support convoy_model_trials)

# The same programs, over all of their data instead of a sample.
foreach(name mnist node_tests zoo)
  convoy_register_test(cli/${name}_in_full test_cli_${name} full)
  set_tests_properties(cli/${name}_in_full PROPERTIES LABELS slow)
endforeach()
