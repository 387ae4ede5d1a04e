# find_package(convoy) gives the static libraries convoy::dispatch, convoy::model and convoy::study,
# and their shared twins, such as convoy::dispatch_shared.
include(${CMAKE_CURRENT_LIST_DIR}/convoy-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/convoy-compile.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/convoy-plugin.cmake)
