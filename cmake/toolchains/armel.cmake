# For the 32-bit static binary. Debian's armhf libraries need ARMv7, and those of armel run on a Pi Zero too.
# The compiler must keep to ARMv5 as they do, since libstdc++ has other atomics inside for anything newer.
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabi)
set(SCHEDWHY_DEBIAN_ARCH armel)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
