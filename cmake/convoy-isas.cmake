# The instruction sets of this build, and the flags that only their own objects get.
set(CONVOY_ISAS generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND CONVOY_ISAS avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND CONVOY_ISAS neon)
endif()
set(CONVOY_FLAGS_avx2 -mavx2 -mfma)
set(CONVOY_FLAGS_avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)

# The same for the CPU features of kernels/isa.h.
set(CONVOY_FLAGS_avx_vnni -mavxvnni)
set(CONVOY_FLAGS_avx512_vnni -mavx512vnni)
set(CONVOY_FLAGS_neon_dot -march=armv8.2-a+dotprod)

# Each selects a header in kernels/simd/.
foreach(isa IN LISTS CONVOY_ISAS)
  string(TOUPPER SIMD_${isa} CONVOY_SIMD_${isa})
endforeach()

# The sets that the command has on any CPU, for standalone code. See dispatch/targets/targets.h.
set(CONVOY_PORTABLE_ISAS scalar avx2 avx512 neon)
set(CONVOY_PORTABLE_scalar SIMD_SCALAR SIMD_ROLLED)
set(CONVOY_PORTABLE_FLAGS_scalar -O1 -Wno-uninitialized)
foreach(isa avx2 avx512 neon)
  string(TOUPPER SIMD_${isa}_EMULATED emulated)
  set(CONVOY_PORTABLE_${isa} ${emulated} SIMD_TWIN SIMD_ROLLED)
  set(CONVOY_PORTABLE_FLAGS_${isa} -O1 -Wno-psabi -Wno-uninitialized)
endforeach()
