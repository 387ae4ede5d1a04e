# A project that takes convoy from a git URL, and builds the examples against it.
cmake_minimum_required(VERSION 3.24)
project(fetch_test C)

include(FetchContent)
FetchContent_Declare(convoy GIT_REPOSITORY ${CONVOY_URL} GIT_TAG main OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(convoy)

foreach(unwanted convoy convoy-bench convoy_frame test_core_error)
  if(TARGET ${unwanted})
    message(FATAL_ERROR "A project that only links convoy got its target ${unwanted}")
  endif()
endforeach()

foreach(example conv model)
  add_subdirectory(${convoy_SOURCE_DIR}/examples/${example} ${example})
endforeach()
