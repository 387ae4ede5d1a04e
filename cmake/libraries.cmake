# The libraries and what they depend on. Each folder adds its sources with the functions below.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)
if(CONVOY_BUILD_MODEL)
  pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
endif()
set(openmp "")
if(CONVOY_OPENMP)
  find_package(OpenMP COMPONENTS C)
  if(OpenMP_C_FOUND)
    set(openmp OpenMP::OpenMP_C)
  endif()
endif()

# convoy_library(NAME DEPENDENCY...) makes the static library convoy::NAME, and convoy::NAME_shared
# from the same objects.
function(convoy_library name)
  set(static convoy_${name})
  set(shared convoy_${name}_shared)
  add_library(${static} STATIC)
  add_library(${shared} SHARED $<TARGET_OBJECTS:${static}>)
  add_library(convoy::${name} ALIAS ${static})
  add_library(convoy::${name}_shared ALIAS ${shared})
  add_dependencies(${shared} ${static})

  set_target_properties(${static} PROPERTIES EXPORT_NAME ${name})
  set_target_properties(${shared} PROPERTIES
    EXPORT_NAME ${name}_shared
    OUTPUT_NAME ${static}
    LINKER_LANGUAGE C
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    INSTALL_RPATH $ORIGIN
    EXCLUDE_FROM_ALL $<NOT:$<BOOL:${CONVOY_INSTALL}>>)
  foreach(target ${static} ${shared})
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  endforeach()
  convoy_limit_exports(${name})

  # Our own tests use the dependencies too. Another project's code must not get their flags.
  set(scope PRIVATE)
  if(PROJECT_IS_TOP_LEVEL)
    set(scope PUBLIC)
  endif()
  foreach(dependency IN LISTS ARGN)
    if(dependency MATCHES "^convoy::")
      target_link_libraries(${static} PUBLIC ${dependency})
      target_link_libraries(${shared} PUBLIC ${dependency}_shared)
    else()
      target_link_libraries(${static} ${scope} $<BUILD_INTERFACE:${dependency}>)
      target_link_libraries(${shared} PRIVATE ${dependency})
    endif()
  endforeach()
endfunction()

convoy_library(dispatch PkgConfig::SLEEF ${openmp} Threads::Threads ${CMAKE_DL_LIBS} m)

target_compile_options(convoy_dispatch PRIVATE ${CONVOY_FOR_SIZE})

# Notes how sources are built, for standalone models, which copy them. See model/compile/embedded.h.
function(convoy_record_builds sets feature)
  list(JOIN sets " " sets)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_property(GLOBAL APPEND_STRING PROPERTY CONVOY_RECORDED_BUILDS
      "{\"${source}\", \"${sets}\", \"${feature}\"},\n")
  endforeach()
endfunction()

# convoy_sources(dispatch|model|study FILE...)
function(convoy_sources library)
  target_sources(convoy_${library} PRIVATE ${ARGN})
endfunction()

# Builds FILE... for one of CONVOY_PORTABLE_ISAS. Only dispatch/targets/ links the objects.
function(convoy_portable_sources name isa feature)
  set(objects convoy_${name}_portable_${isa})
  add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_compile_definitions(${objects} PRIVATE ${CONVOY_PORTABLE_${isa}})
  if(feature)
    target_compile_definitions(${objects} PRIVATE SIMD_DOT_PRODUCTS)
  endif()
  target_compile_options(${objects} PRIVATE ${CONVOY_PORTABLE_FLAGS_${isa}})
  target_link_libraries(${objects} PRIVATE PkgConfig::SLEEF)
  set_property(GLOBAL APPEND PROPERTY CONVOY_PORTABLE_OBJECTS $<TARGET_OBJECTS:${objects}>)
endfunction()

# convoy_simd_sources(NAME FILE... [OPTION...]) builds the files once for each set with vectors.
#
#   SETS SET...      only for these sets
#   SCALAR           for the scalar set too, as every tensor kernel must be
#   FEATURE FEATURE  with the flags of a CPU feature
#   AUTOVECTORIZED   the compiler is left to optimise their loops
#   RARE             for operators that few models use. To keep the shared dispatch library small, the
#                    shared model library holds those instead
#   HOST_ONLY        no compiled model needs them, so they get no twins
function(convoy_simd_sources name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SCALAR;AUTOVECTORIZED;RARE;HOST_ONLY" FEATURE SETS)
  set(sets generic avx2 avx512 neon)
  if(arg_SETS)
    set(sets ${arg_SETS})
  endif()
  if(arg_SCALAR)
    list(APPEND sets scalar)
  endif()
  foreach(isa IN LISTS CONVOY_PORTABLE_ISAS)
    if(isa IN_LIST sets AND NOT arg_HOST_ONLY)
      convoy_portable_sources(${name} ${isa} "${arg_FEATURE}" ${arg_UNPARSED_ARGUMENTS})
    endif()
  endforeach()
  convoy_record_builds("${sets}" "${arg_FEATURE}" ${arg_UNPARSED_ARGUMENTS})
  foreach(isa IN LISTS CONVOY_ISAS)
    if(NOT isa IN_LIST sets)
      continue()
    endif()
    set(objects convoy_${name}_${isa})
    add_library(${objects} OBJECT ${arg_UNPARSED_ARGUMENTS})
    target_compile_definitions(${objects} PRIVATE ${CONVOY_SIMD_${isa}})
    if(arg_FEATURE)
      target_compile_definitions(${objects} PRIVATE SIMD_DOT_PRODUCTS)
    endif()
    target_compile_options(${objects} PRIVATE ${CONVOY_NO_UNWIND_TABLES})
    target_compile_options(${objects} PRIVATE ${CONVOY_FLAGS_${isa}} ${CONVOY_FLAGS_${arg_FEATURE}})
    if(isa STREQUAL "generic" AND NOT "${arg_SETS}" STREQUAL "generic"
        AND NOT CONVOY_ISAS STREQUAL "generic") # a fallback
      target_compile_options(${objects} PRIVATE ${CONVOY_FOR_SIZE})
    elseif(NOT arg_AUTOVECTORIZED)
      target_compile_options(${objects} PRIVATE ${CONVOY_FOR_TILES})
    endif()
    target_link_libraries(${objects} PRIVATE PkgConfig::SLEEF)
    # Coverage inside arithmetic guides a fuzzer nowhere, and slows it down.
    if(CONVOY_FUZZ)
      target_compile_options(${objects} PRIVATE -fno-sanitize=fuzzer-no-link)
    endif()
    convoy_sources(dispatch $<TARGET_OBJECTS:${objects}>)
    if(arg_RARE)
      target_compile_options(${objects} PRIVATE -fvisibility=hidden)
      set_property(GLOBAL APPEND PROPERTY CONVOY_RARE_OBJECTS $<TARGET_OBJECTS:${objects}>)
    else()
      convoy_sources(dispatch_shared $<TARGET_OBJECTS:${objects}>)
    endif()
  endforeach()
endfunction()
