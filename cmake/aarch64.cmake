# A toolchain file: cross-builds for AArch64 with Debian's compiler, and runs the tests in QEMU.
# `scripts/build aarch64` unpacks the target's libraries into CONVOY_SYSROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CONVOY_SYSROOT)

set(triple aarch64-linux-gnu)
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_FIND_ROOT_PATH ${CONVOY_SYSROOT} /usr/${triple})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES
  ${CONVOY_SYSROOT}/usr/include ${CONVOY_SYSROOT}/usr/include/${triple})

set(target_libraries ${CONVOY_SYSROOT}/usr/lib/${triple})
set(ENV{PKG_CONFIG_LIBDIR} ${target_libraries}/pkgconfig)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CONVOY_SYSROOT})
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${target_libraries}")
# The variable QEMU_CPU chooses the core.
set(CMAKE_CROSSCOMPILING_EMULATOR
  qemu-aarch64 -L /usr/${triple} -E LD_LIBRARY_PATH=${target_libraries})
