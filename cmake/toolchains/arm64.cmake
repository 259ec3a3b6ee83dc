set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(SCHEDWHY_DEBIAN_ARCH arm64)
include("${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake")
