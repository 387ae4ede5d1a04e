# A project for another system, which has nothing of convoy's but the build machine's command.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY) # bare metal links nothing without more flags
project(cross C)
if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
  add_compile_options(-mcpu=cortex-m4)
  add_link_options(-mcpu=cortex-m4 --specs=nosys.specs)
endif()
add_compile_options(-Wall -Wextra -Werror)

set(top ${PROJECT_SOURCE_DIR}/../../..)
include(${top}/cmake/convoy-compile.cmake)
convoy_compile_model(mnist MODEL ${top}/cli/builtin/mnist8.onnx STANDALONE ISA ${ISA} MAIN
  COMMAND ${CONVOY})
