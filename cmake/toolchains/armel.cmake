set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabi)
set(SCHEDWHY_DEBIAN_ARCH armel)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")

# The instructions of the 32-bit Raspberry Pi OS. Debian's armhf libraries need ARMv7, so the static binary
# takes those of armel, which pass floating-point values in the ordinary registers.
set(CMAKE_C_FLAGS_INIT "-march=armv6+fp -marm -mfloat-abi=softfp")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -Wno-psabi")
