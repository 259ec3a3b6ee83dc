find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# The tests spend their time in the product, and compile twice as fast this way.
set(quick_to_compile -O0 -Wno-missing-field-initializers -Wno-dangling-else)

# A file of tests takes twice the memory to compile that one of the product does.
math(EXPR tests_in_a_unit "${CMAKE_UNITY_BUILD_BATCH_SIZE} / 2")

add_library(test_support STATIC support/http.cpp support/machine.cpp support/process.cpp support/scratch.cpp support/tmux.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC schedwhy_sys GTest::gtest nlohmann_json::nlohmann_json util)
target_compile_options(test_support PUBLIC ${quick_to_compile})

file(GLOB workload_sources CONFIGURE_DEPENDS workload/*.cpp)
add_executable(workload ${workload_sources})
target_include_directories(workload PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(workload PRIVATE Threads::Threads)

# A program to put probes into, with a library of its own. Uprobes do not work on 32-bit Arm's Thumb code.
add_library(probed_library SHARED probed/library.cpp)
add_executable(probed probed/main.cpp probed/clones.cpp)
target_link_libraries(probed PRIVATE probed_library Threads::Threads ${CMAKE_DL_LIBS})
# In lld's layout the kernel raises a USDT semaphore in the wrong one of two mappings of its page.
target_link_options(probed PRIVATE -fuse-ld=bfd)
set_target_properties(probed PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
# The header of USDT is the same for every architecture, so a cross build borrows the host's.
find_path(SDT_FOLDER sdt.h PATHS /usr/include/x86_64-linux-gnu /usr/include/aarch64-linux-gnu
          /usr/include/arm-linux-gnueabihf /usr/include PATH_SUFFIXES sys NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(COPY ${SDT_FOLDER}/sdt.h ${SDT_FOLDER}/sdt-config.h DESTINATION sdt/sys)
target_include_directories(probed SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/sdt)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
  target_compile_options(probed PRIVATE -marm)
  target_compile_options(probed_library PRIVATE -marm)
endif()

# A program to sample, once as it is usually built and once with frame pointers. C++ has Arm's tables anyway.
add_library(profiled_plugin MODULE profiled/plugin.cpp)
foreach(variant profiled profiled_fp)
  add_executable(${variant} profiled/main.cpp)
  target_include_directories(${variant} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${variant} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(${variant} profiled_plugin)
endforeach()
target_compile_options(profiled PRIVATE -O2 -g -fomit-frame-pointer)
target_compile_options(profiled_fp PRIVATE -O2 -fno-omit-frame-pointer)

# A program whose stalls have known objects and functions, built as programs usually are.
add_executable(stalling stalling/main.cpp)
target_link_libraries(stalling PRIVATE Threads::Threads)
target_compile_options(stalling PRIVATE -O2 -g -fomit-frame-pointer)

# A program that waits on each kind of object. One of its locks is in a library without symbols.
add_library(planted_library SHARED planted/library.cpp)
target_link_options(planted_library PRIVATE -s)
add_executable(planted planted/main.cpp planted/locks.cpp planted/descriptors.cpp planted/kernel.cpp)
target_include_directories(planted PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(planted PRIVATE -O1 -g1 -fomit-frame-pointer -fno-optimize-sibling-calls)
target_link_libraries(planted PRIVATE planted_library Threads::Threads)
set_target_properties(planted PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

add_library(fake_devices MODULE fake_devices/preload.cpp)
set_target_properties(fake_devices PROPERTIES CXX_VISIBILITY_PRESET default)

# A test builds this program itself, as a user would. The target only gives the linter its flags.
add_executable(runtime_locks EXCLUDE_FROM_ALL runtimes/locks.cpp)

function(test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  set(left_out ${sources})
  list(FILTER left_out INCLUDE REGEX "_test\\.cpp$")
  list(FILTER left_out EXCLUDE REGEX "/live_test\\.cpp$|/[^/]*(${SCHEDWHY_TEST_FILES})[^/]*$")
  list(REMOVE_ITEM sources ${left_out} "")
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gtest_main ${ARGN})
  target_precompile_headers(${name}_tests PRIVATE <gmock/gmock.h> <nlohmann/json.hpp> <filesystem>)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${SCHEDWHY_UNITY} UNITY_BUILD_BATCH_SIZE ${tests_in_a_unit})
  add_dependencies(${name}_tests schedwhy workload probed profiled profiled_fp planted)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name} TIMEOUT 180)
endfunction()

# Real recordings of workloads whose truth is known. A guest runs these too.
test_program(live GTest::gmock)
add_dependencies(live_tests stalling fake_devices)
set_source_files_properties(live/marks_safety_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # it turns markers off
target_include_directories(live_tests PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(live_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

if(NOT SCHEDWHY_LIVE_TESTS_ONLY)
  add_executable(generate generate/main.cpp)
  target_link_libraries(generate PRIVATE schedwhy_decode schedwhy_query)

  # Needs no privilege: constructed traces, the commands that read them, and the decoders.
  test_program(unit GTest::gmock schedwhy_report schedwhy_record schedwhy_unwind $<LINK_ONLY:schedwhy_import>
               schedwhy::schedwhy)
  # Its helpers have short, common names.
  set_source_files_properties(unit/agreement_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_dependencies(unit_tests generate)
  target_compile_definitions(unit_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
                                                SAMPLES="${PROJECT_SOURCE_DIR}/../shared/samples")
  add_subdirectory(product)
  add_subdirectory(fuzz)
endif()

add_subdirectory(library)
