set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabihf)
set(SCHEDWHY_DEBIAN_ARCH armhf)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")

# GCC otherwise notes, for many standard containers, an ABI change that dates from GCC 7.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
