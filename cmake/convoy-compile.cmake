# Puts NAME.h on the include path of the library's users. A model called features or signal must not
# hide the system's header of that name, so only `#include "NAME.h"` finds such a one.
function(convoy_offer_header name folder)
  foreach(system IN LISTS CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
    if(EXISTS ${system}/${name}.h)
      target_compile_options(${name} INTERFACE $<BUILD_INTERFACE:-iquote${folder}>)
      return()
    endif()
  endforeach()
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${folder}>)
endfunction()

# convoy_compile_model(NAME MODEL FILE [STANDALONE] [ISA ISA] [SHAPE [NAME=]DIMS...] [THREADS N]
#                      [OPTIMIZE size|speed] [KERNEL LIST] [ACCURACY fast|strict] [TUNE] [MAIN]
#                      [LIBRARY convoy::dispatch_shared] [COMMAND FILE])
#
# Makes the static library NAME, with the header NAME.h, by running `convoy compile` at build time.
# It runs again when the model or convoy changes. The caller's CONVOY_* variables have no say, and
# without TUNE kernels go by rule, so that builds repeat. MAIN adds the program NAME_main.
# With STANDALONE the library holds its own kernels, and links to libm alone. A cross build can then
# include this file in place of finding the package, and name the build machine's convoy as COMMAND.
function(convoy_compile_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STANDALONE;TUNE;MAIN"
    "MODEL;ISA;THREADS;OPTIMIZE;KERNEL;ACCURACY;LIBRARY;COMMAND" SHAPE)
  set(faults ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES})
  if(faults)
    message(FATAL_ERROR "convoy_compile_model(${name}): unknown, or without a value: ${faults}")
  endif()
  if(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "convoy_compile_model(${name}) needs MODEL FILE")
  endif()
  if(DEFINED arg_COMMAND AND NOT (arg_STANDALONE AND DEFINED arg_ISA))
    message(FATAL_ERROR "convoy_compile_model(${name}): COMMAND needs STANDALONE and the target's ISA")
  endif()
  if(NOT DEFINED arg_COMMAND AND NOT TARGET convoy::command)
    message(FATAL_ERROR "convoy_compile_model needs convoy built with CONVOY_BUILD_COMMAND=ON")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "convoy_compile_model writes C: add C to the languages of your project()")
  endif()
  if(arg_STANDALONE AND (DEFINED arg_LIBRARY OR arg_THREADS GREATER 1))
    message(FATAL_ERROR "convoy_compile_model(${name}): STANDALONE code has no LIBRARY and one thread")
  endif()
  if(NOT DEFINED arg_LIBRARY)
    set(arg_LIBRARY convoy::dispatch)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}_compiled)
  set(files ${folder}/${name}.c ${folder}/${name}.h)
  set(options --name ${name} --output-dir ${folder})
  if(arg_STANDALONE)
    list(APPEND options --standalone)
  endif()
  if(DEFINED arg_ISA)
    list(APPEND options --isa ${arg_ISA})
  endif()
  if(DEFINED arg_THREADS)
    list(APPEND options --threads ${arg_THREADS})
  endif()
  if(DEFINED arg_OPTIMIZE)
    list(APPEND options --optimize ${arg_OPTIMIZE})
  endif()
  if(DEFINED arg_ACCURACY)
    list(APPEND options --accuracy ${arg_ACCURACY})
  endif()
  foreach(shape IN LISTS arg_SHAPE)
    list(APPEND options --shape ${shape})
  endforeach()
  set(tuning off)
  if(arg_TUNE)
    set(tuning ${folder}/tuning.txt)
  endif()
  if(arg_MAIN)
    list(APPEND options --main)
    list(APPEND files ${folder}/${name}_main.c)
  endif()

  if(DEFINED arg_COMMAND)
    cmake_path(ABSOLUTE_PATH arg_COMMAND)
    set(command ${arg_COMMAND})
    set(run_command ${arg_COMMAND})
  else()
    set(command convoy::command)
    set(run_command ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:convoy::command>)
  endif()

  cmake_path(ABSOLUTE_PATH arg_MODEL)
  add_custom_command(OUTPUT ${files}
    COMMAND ${CMAKE_COMMAND} -E env --unset=CONVOY_ISA --unset=CONVOY_THREADS --unset=CONVOY_ACCURACY
      "CONVOY_KERNEL=${arg_KERNEL}" "CONVOY_TUNING=${tuning}"
      ${run_command} compile ${arg_MODEL} ${options}
    DEPENDS ${arg_MODEL} ${command}
    COMMENT "Compiling the model ${name}"
    VERBATIM)

  add_library(${name} STATIC ${folder}/${name}.c ${folder}/${name}.h)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Generic") # on bare metal, that would move plans to RAM
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  target_compile_features(${name} PRIVATE c_std_11)
  convoy_offer_header(${name} ${folder})
  if(arg_STANDALONE)
    if(NOT WIN32)
      target_link_libraries(${name} PUBLIC m)
    endif()
    target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>) # unoptimised kernels are useless
  else()
    # The static library comes last, for the rare operators that the shared one leaves out.
    target_link_libraries(${name} PUBLIC ${arg_LIBRARY} convoy::dispatch)
    # Drops the code that the model doesn't use, and OpenMP, SLEEF and libm if it calls none of them.
    target_link_options(${name} INTERFACE LINKER:--gc-sections,--as-needed)
  endif()
  if(arg_MAIN)
    add_executable(${name}_main ${folder}/${name}_main.c)
    target_compile_features(${name}_main PRIVATE c_std_11)
    target_link_libraries(${name}_main PRIVATE ${name})
  endif()
endfunction()
