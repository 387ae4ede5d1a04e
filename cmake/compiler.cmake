# Settings for all of convoy's own code.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET default) # exports.cmake decides what is exported
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)

# Without contraction, only an explicit vec_fma fuses, so GCC and Clang round alike.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)

# Programs keep only the code and the libraries that they use.
add_compile_options(-ffunction-sections -fdata-sections -fno-semantic-interposition)
add_link_options(LINKER:--gc-sections,--as-needed)

# Unoptimised kernels are useless, so an enclosing project without a build type still gets speed.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")

# -O3 copies and unrolls loops on its own, which makes the library larger and only plain loops faster:
# register tiles are unrolled by hand. So the dispatch library's objects each take one of these,
# wherever the build would have used -O3.
set(CONVOY_FOR_LOOPS "$<$<CONFIG:Release,>:-O3>")
set(CONVOY_FOR_TILES "$<$<CONFIG:Release,>:-O2>")
set(CONVOY_FOR_SIZE "$<$<CONFIG:Release,>:-Os>")

# For plain loops over long runs, which can do without a second, narrower loop for the tail.
set(CONVOY_PLAIN_LOOPS -ftree-vectorize
  $<$<C_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)

# Nothing unwinds through arithmetic. Builds with debugging information keep the tables.
set(CONVOY_NO_UNWIND_TABLES "$<$<CONFIG:Release,>:-fno-asynchronous-unwind-tables>")

if(CONVOY_WERROR)
  add_compile_options(-Werror)
endif()

if(CONVOY_SANITIZE)
  add_compile_definitions(CONVOY_SANITIZED)
  add_compile_options(-fsanitize=${CONVOY_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${CONVOY_SANITIZE})
endif()
if(CONVOY_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/convoy-isas.cmake)
if(CONVOY_GENERIC_ONLY)
  add_compile_definitions(CONVOY_GENERIC_ONLY)
  set(CONVOY_ISAS generic)
endif()

# The twins are the real sets' sources again, and would take a quarter of a test build's time.
if(CONVOY_SANITIZE OR CONVOY_EMULATE_AVX512)
  foreach(isa avx2 avx512 neon)
    list(APPEND CONVOY_PORTABLE_FLAGS_${isa} -O0 -g0 -fno-sanitize=all)
  endforeach()
endif()

if(CONVOY_EMULATE_AVX512)
  add_compile_definitions(CONVOY_EMULATE_AVX512 SIMD_ROLLED)
  set(CONVOY_SIMD_avx512 SIMD_AVX512_EMULATED)
  set(CONVOY_FLAGS_avx512 ${CONVOY_FLAGS_avx2} -Wno-psabi)
  set(CONVOY_FLAGS_avx_vnni "") # kernels/simd/ has stand-ins for both
  set(CONVOY_FLAGS_avx512_vnni "")
endif()
