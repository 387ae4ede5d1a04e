# The kit is compiled into each plugin, so this target only says where it lies: the first folder.
add_library(convoy_kit INTERFACE)
add_library(convoy::kit ALIAS convoy_kit)
set_target_properties(convoy_kit PROPERTIES EXPORT_NAME kit)
target_include_directories(convoy_kit INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
