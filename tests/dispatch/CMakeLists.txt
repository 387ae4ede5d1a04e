foreach(name accuracy budget conv cpu forcing plugin_tasks plugins race settings shape tuning_file)
  convoy_test(${name})
endforeach()

convoy_test(conv_int8)
convoy_test(few_outputs)
convoy_test(kernel_info)
convoy_test(reshape)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugin example_plugin)
add_library(faulty_plugin MODULE faulty_plugin.c)
add_library(tasks_plugin MODULE tasks_plugin.c)
add_library(choosy_plugin MODULE choosy_plugin.c)
# The example again, as if it had been edited: the same name on other machine code.
add_library(rebuilt_plugin MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/pixelwise.c)
target_compile_options(rebuilt_plugin PRIVATE -Os)
add_dependencies(test_dispatch_plugins pixelwise faulty_plugin)
target_compile_definitions(test_dispatch_plugins PRIVATE
  EXAMPLE_PLUGIN="$<TARGET_FILE:pixelwise>" FAULTY_PLUGIN="$<TARGET_FILE:faulty_plugin>")
add_dependencies(test_dispatch_plugin_tasks tasks_plugin tile)
target_compile_definitions(test_dispatch_plugin_tasks PRIVATE
  TASKS_PLUGIN="$<TARGET_FILE:tasks_plugin>" KIT_PLUGIN="$<TARGET_FILE:tile>")

if(CONVOY_BUILD_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME dispatch/commands COMMAND ${CMAKE_COMMAND} -DCONVOY=$<TARGET_FILE:convoy>
    -DEXAMPLE=$<TARGET_FILE:pixelwise> -DFAULTY=$<TARGET_FILE:faulty_plugin>
    -DCHOOSY=$<TARGET_FILE:choosy_plugin> -DREBUILT=$<TARGET_FILE:rebuilt_plugin>
    -DTASKS=$<TARGET_FILE:tasks_plugin> -P ${CMAKE_CURRENT_SOURCE_DIR}/commands.cmake)
  set_tests_properties(dispatch/commands PROPERTIES LABELS slow)
  add_test(NAME dispatch/tutorial COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tutorial $<TARGET_FILE:convoy>)
  set_tests_properties(dispatch/tutorial PROPERTIES LABELS slow SKIP_RETURN_CODE 77)
endif()
