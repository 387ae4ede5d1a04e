add_library(convoy_bench_test_plugin MODULE plugin.c)
convoy_test(fixture convoy_bench_fixture)

find_package(Python3 3.11)
if(Python3_FOUND AND NOT CMAKE_CROSSCOMPILING)
  # bench_script_test(NAME FOLDER) runs NAME.py, which imports from the project's FOLDER.
  function(bench_script_test name folder)
    add_test(NAME bench/${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}.py)
    set(variables
      PYTHONPATH=${PROJECT_SOURCE_DIR}/${folder}
      BENCH=$<TARGET_FILE:convoy-bench>
      PREDICT=$<TARGET_FILE:study-predict>
      PLUGIN=$<TARGET_FILE:convoy_bench_test_plugin>)
    set_tests_properties(bench/${name} PROPERTIES ENVIRONMENT "${variables}")
  endfunction()
  bench_script_test(program bench/track)
  bench_script_test(tracking bench/track)
  bench_script_test(algorithm_map papers/algorithm-map)
  bench_script_test(study_profiles papers/mnist8-profile)
endif()
