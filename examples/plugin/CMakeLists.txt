cmake_minimum_required(VERSION 3.21)
project(convoy_plugin_example LANGUAGES C)

if(NOT TARGET convoy::dispatch)
  find_package(convoy REQUIRED)
endif()

# On the kit: one source, compiled for every instruction set.
convoy_add_plugin(tile SOURCES tile.c)

# Without the kit, a plugin needs convoy's public headers. Neither links to convoy's libraries.
add_library(pixelwise MODULE pixelwise.c)
target_include_directories(pixelwise PRIVATE
  $<TARGET_PROPERTY:convoy::dispatch,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(pixelwise PRIVATE -O3)
set_target_properties(pixelwise PROPERTIES PREFIX "")
