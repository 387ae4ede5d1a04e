# `cmake --install` and `cpack`. Nothing installed holds its own prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# What a program that links a static library must link too. Flags serve both CMake and pkg-config,
# and spare a C++ project from enabling C to find OpenMP.
set(dispatch_flags ${SLEEF_LDFLAGS})
if(openmp)
  foreach(library IN LISTS OpenMP_C_LIB_NAMES)
    cmake_path(GET OpenMP_${library}_LIBRARY PARENT_PATH folder)
    if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      list(APPEND dispatch_flags -L${folder})
    endif()
    list(APPEND dispatch_flags -l${library})
  endforeach()
endif()
list(APPEND dispatch_flags -pthread -ldl -lm)
set(model_flags ${PROTOBUF_C_LDFLAGS})

set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pkgconfig_dir}
  OUTPUT_VARIABLE pkgconfig_to_headers)

function(convoy_install_library name description requires)
  foreach(flag IN LISTS ${name}_flags)
    target_link_libraries(convoy_${name} INTERFACE $<INSTALL_INTERFACE:${flag}>)
  endforeach()
  install(TARGETS convoy_${name} convoy_${name}_shared EXPORT convoy
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  list(JOIN ${name}_flags " " private_flags)
  configure_file(cmake/convoy.pc.in convoy-${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/convoy-${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

convoy_install_library(dispatch "${PROJECT_DESCRIPTION}" "")
if(TARGET convoy_model)
  convoy_install_library(model "ONNX models on convoy's kernels"
    "convoy-dispatch = ${PROJECT_VERSION}")
  convoy_install_library(study "Races of convoy's kernels over layers"
    "convoy-model = ${PROJECT_VERSION}")
endif()
install(DIRECTORY include/convoy TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY examples TYPE DOC)
if(CONVOY_BUILD_COMMAND)
  install(TARGETS convoy EXPORT convoy)
  install(FILES cli/builtin/mnist8.onnx DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples/compiled)
  install(FILES cli/convoy.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/install-kit.cmake)
set(kit_dir ${CMAKE_INSTALL_DATADIR}/convoy/unstable)
convoy_install_kit(${kit_dir})
install(TARGETS convoy_kit EXPORT convoy INCLUDES DESTINATION ${kit_dir} ${CMAKE_INSTALL_INCLUDEDIR})
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_DATADIR BASE_DIRECTORY ${pkgconfig_dir}
  OUTPUT_VARIABLE pkgconfig_to_data)
configure_file(cmake/convoy-kit.pc.in convoy-kit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/convoy-kit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/convoy)
install(EXPORT convoy NAMESPACE convoy:: FILE convoy-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(convoy-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/convoy-config.cmake cmake/convoy-compile.cmake cmake/convoy-isas.cmake
  cmake/convoy-plugin.cmake ${PROJECT_BINARY_DIR}/convoy-config-version.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
  if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
  set(CPACK_PACKAGE_CONTACT "The convoy authors")
  set(CPACK_PACKAGE_DESCRIPTION "The libraries, their headers, and a command that runs ONNX models.")
  set(CPACK_PACKAGE_FILE_NAME convoy-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libsleef-dev, libprotobuf-c-dev") # for static linking
  include(CPack)
endif()
