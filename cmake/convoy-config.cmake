# find_package(convoy) gives the static libraries convoy::dispatch and convoy::model, and their shared
# twins convoy::dispatch_shared and convoy::model_shared.
include(${CMAKE_CURRENT_LIST_DIR}/convoy-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/convoy-compile.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/convoy-plugin.cmake)
