# find_package(convoy) in the Python package gives convoy_add_plugin. There are no libraries to link.
if(NOT TARGET convoy::kit)
  add_library(convoy::kit INTERFACE IMPORTED)
  target_include_directories(convoy::kit INTERFACE
    ${CMAKE_CURRENT_LIST_DIR}/../unstable ${CMAKE_CURRENT_LIST_DIR}/../include)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/convoy-plugin.cmake)
