# The tensor kernels' names, from their declarations.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.h)
add_custom_command(OUTPUT tensor_names.h
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DOUTPUT=tensor_names.h
    -P ${CMAKE_CURRENT_SOURCE_DIR}/tensor_names.cmake
  DEPENDS tensor_names.cmake ${headers}
  VERBATIM)

get_property(portable_objects GLOBAL PROPERTY CONVOY_PORTABLE_OBJECTS)
add_library(convoy_targets STATIC
  targets.c tensor_code.c tensor_names.h ${PROJECT_SOURCE_DIR}/kernels/list.c ${portable_objects})
target_compile_definitions(convoy_targets PRIVATE CONVOY_FOR_TARGETS)
target_include_directories(convoy_targets PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(convoy_targets PUBLIC convoy::dispatch)
