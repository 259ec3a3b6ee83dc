# Shared by the toolchain files, which set SCHEDWHY_DEBIAN_ARCH and CMAKE_LIBRARY_ARCHITECTURE first.
# Uses Debian's cross compiler with the sysroot that tools/vm-test unpacks, or with -DSCHEDWHY_SYSROOT=DIR.

if(NOT SCHEDWHY_SYSROOT)
  if(IS_ABSOLUTE "$ENV{XDG_CACHE_HOME}")
    set(SCHEDWHY_SYSROOT "$ENV{XDG_CACHE_HOME}/schedwhy/${SCHEDWHY_DEBIAN_ARCH}/sysroot")
  else()
    set(SCHEDWHY_SYSROOT "$ENV{HOME}/.cache/schedwhy/${SCHEDWHY_DEBIAN_ARCH}/sysroot")
  endif()
endif()
if(NOT IS_DIRECTORY "${SCHEDWHY_SYSROOT}/usr/include")
  message(FATAL_ERROR
    "There is no sysroot in ${SCHEDWHY_SYSROOT}. Run tools/vm-test once for a guest of this architecture.")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SCHEDWHY_SYSROOT)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSROOT "${SCHEDWHY_SYSROOT}")
set(CMAKE_C_COMPILER ${CMAKE_LIBRARY_ARCHITECTURE}-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_LIBRARY_ARCHITECTURE}-g++)

# Programs (clang for BPF) run on the host; everything else must be the target's.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR}
  "${CMAKE_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")
