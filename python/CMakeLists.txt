# The Python extension, and what else goes into the wheel. pip comes here from the top folder, and
# builds the libraries too. scripts/wheel starts here, and takes them from an installed convoy.
cmake_minimum_required(VERSION 3.21)
project(convoy_python LANGUAGES C)
if(PROJECT_IS_TOP_LEVEL)
  find_package(convoy REQUIRED)
endif()
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH top)

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The extension needs Python 3.11 or later with its headers. "
    "On Debian or Ubuntu:\n  apt-get install python3-dev")
endif()

add_library(convoy_python MODULE
  native/arrays.c
  native/conv.c
  native/dispatcher.c
  native/layers.c
  native/model.c
  native/module.c
  native/plan.c
  native/run.c
  native/scratch.c
  native/study.c)
set_target_properties(convoy_python PROPERTIES
  OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so C_VISIBILITY_PRESET hidden)
target_compile_features(convoy_python PRIVATE c_std_11)
target_compile_definitions(convoy_python PRIVATE
  _GNU_SOURCE Py_LIMITED_API=0x030B0000 CONVOY_VERSION_TEXT="${convoy_VERSION}")
target_include_directories(convoy_python PRIVATE ${top})
target_link_libraries(convoy_python PRIVATE convoy::study Python::Module)

# Its copy of convoy stays private, whatever other copy the process loads.
target_link_options(convoy_python PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,--as-needed)

if(SKBUILD)
  include(${top}/cmake/install-kit.cmake)
  install(TARGETS convoy_python DESTINATION convoy)
  install(PROGRAMS $<TARGET_FILE:convoy::command> DESTINATION ${SKBUILD_SCRIPTS_DIR})
  install(DIRECTORY ${top}/include DESTINATION convoy)
  install(FILES convoy-config.cmake ${top}/cmake/convoy-isas.cmake ${top}/cmake/convoy-plugin.cmake
    DESTINATION convoy/cmake)
  convoy_install_kit(convoy/unstable)
endif()
