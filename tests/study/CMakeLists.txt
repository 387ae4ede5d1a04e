foreach(name counters layers lists rounds)
  convoy_test(${name} convoy::study)
endforeach()

add_library(fake_peer MODULE fake_peer.c)
convoy_test(engine convoy::study)
add_dependencies(test_study_engine fake_peer)
target_compile_definitions(test_study_engine PRIVATE FAKE_PEER="$<TARGET_FILE:fake_peer>"
  BUILTIN_MODEL="${PROJECT_SOURCE_DIR}/cli/builtin/mnist8.onnx")

if(Python3_FOUND AND CONVOY_BUILD_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME study/command
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/command.py $<TARGET_FILE:faulty_plugin>
      $<TARGET_FILE:convoy>)
  set_tests_properties(study/command PROPERTIES LABELS slow)
endif()
