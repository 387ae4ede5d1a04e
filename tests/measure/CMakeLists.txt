convoy_test(clocks)
convoy_test(count_threads)
convoy_test(limits)
convoy_test(race)
convoy_test(span)
convoy_test(timing)

# The test links to a fake with the driver's soname, so that dlopen finds it already loaded.
add_library(fake_cuda SHARED fake_cuda.c)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default)
convoy_test(cuda fake_cuda)

find_package(Python3 3.11)
if(Python3_FOUND AND CONVOY_BUILD_COMMAND)
  add_test(NAME measure/profile_command
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/profile_command.py
      ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:convoy>)
endif()
