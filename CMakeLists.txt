cmake_minimum_required(VERSION 3.25)
project(schedwhy VERSION 0.1.0 LANGUAGES C)

add_library(library_marks INTERFACE)
add_library(schedwhy::marks ALIAS library_marks)
target_include_directories(library_marks INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
if(NOT PROJECT_IS_TOP_LEVEL)
  option(SCHEDWHY_MARKS_ONLY "Give only schedwhy::marks, which needs no package and builds nothing" ON)
endif()
if(SCHEDWHY_MARKS_ONLY)
  return()
endif()
enable_language(CXX)

option(SCHEDWHY_TESTS "Build the tests" OFF)
option(SCHEDWHY_LIVE_TESTS_ONLY "Of the tests, build only those that a guest runs" OFF)
option(SCHEDWHY_FUZZ "Build the fuzzer, as the preset fuzz does" OFF)
option(SCHEDWHY_UNITY "Compile several files as one, since most of the time goes to their headers" ON)
set(SCHEDWHY_TEST_FILES "." CACHE STRING "Compile only the test files whose names match this expression")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and the scan for them needs a tool that not every compiler comes with.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A unit of 32 files takes up to 1 GB to compile, which is all that a small board has. The smaller size divides
# the larger, so files that never meet on a large machine never meet on a small one either.
cmake_host_system_information(RESULT mebibytes QUERY TOTAL_PHYSICAL_MEMORY)
if(mebibytes LESS 1500)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 8)
else()
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# What must be inlined says so. GCC's search for more takes a sixth of its time, and gains nothing measurable.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions>")
# With memory to spare, GCC need not collect its garbage.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR mebibytes_a_core "${mebibytes} / ${cores}")
if(mebibytes_a_core GREATER 3000)
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=2097152>")
endif()

# With ccache installed, a second checkout or a changed branch compiles only what is new. Precompiled headers
# need these two relaxations.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

add_compile_definitions(_FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wno-psabi -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Each compiler has false alarms of its own, which must not stop a user's build. So the presets make warnings
# errors only for the one that CI has.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\." OR CMAKE_SIZEOF_VOID_P LESS 8)
  set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
endif()
# GCC 12 has false alarms of these two kinds in std::string, std::optional and std::variant.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
# The linker then leaves out of the library what only the commands use, such as code that exits.
add_compile_options(-ffunction-sections -fdata-sections)
# GCC takes each file of a unity build for a header.
add_compile_options("$<$<AND:$<CXX_COMPILER_ID:GNU>,$<COMPILE_LANGUAGE:CXX>>:-Wno-subobject-linkage>")
add_link_options(LINKER:-z,relro,-z,now,--as-needed)

# ARMv6, for which the 32-bit Raspberry Pi OS is built, has no atomic instructions for 64 bits.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("long long word; int main() { return __atomic_fetch_add(&word, 1, __ATOMIC_SEQ_CST); }"
                          SCHEDWHY_HAS_WIDE_ATOMICS)
if(NOT SCHEDWHY_HAS_WIDE_ATOMICS)
  set(ATOMIC_LIBRARY atomic)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(bpf REQUIRED IMPORTED_TARGET libbpf>=1.0)
pkg_check_modules(dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(elf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_library(IBERTY_LIBRARY libiberty.a REQUIRED)
find_path(ARCHIVE_INCLUDE_DIR archive.h REQUIRED)
find_path(NLOHMANN_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

add_subdirectory(src)
add_subdirectory(python)
include(cmake/library.cmake)
add_subdirectory(examples)
install(FILES packaging/schedwhy-metrics.service packaging/schedwhy-alerts.yml
        DESTINATION share/doc/schedwhy/examples COMPONENT tool)
if(SCHEDWHY_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(SCHEDWHY_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
