# Apart from the other tests, so that a sanitizer needs to build only this and the library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(library_tests ${sources})
target_link_libraries(library_tests PRIVATE schedwhy::static GTest::gtest_main)
target_compile_options(library_tests PRIVATE ${quick_to_compile})
target_precompile_headers(library_tests PRIVATE <gtest/gtest.h> <filesystem> <future>)
set_target_properties(library_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
gtest_discover_tests(library_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS live_library TIMEOUT 180)

# Other programs could not link a library that was built for a sanitizer or for another machine.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(library_cost cost/main.cpp)
target_link_libraries(library_cost PRIVATE schedwhy::schedwhy)
set_target_properties(library_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# These run the schedwhy command too.
add_executable(library_json_tests json/commands_test.cpp)
target_link_libraries(library_json_tests PRIVATE schedwhy::schedwhy test_support GTest::gtest_main)
target_compile_definitions(library_json_tests PRIVATE SCHEDWHY_BINARY="$<TARGET_FILE:schedwhy>"
                                                      FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
add_dependencies(library_json_tests schedwhy)
set_target_properties(library_json_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
gtest_discover_tests(library_json_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 180)

function(package_checks label)
  foreach(check ${ARGN})
    add_test(NAME Package.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${check} ${PROJECT_BINARY_DIR})
    set_tests_properties(Package.${check} PROPERTIES LABELS ${label} TIMEOUT 180 SKIP_RETURN_CODE 77)
  endforeach()
endfunction()
package_checks(unit headers_compile_alone exports_only_its_interface found_by_cmake found_by_pkg_config)
package_checks(live frames_allocate_nothing frame_stalls_tells_three_stalls_apart frame_stalls_names_the_causes_as_root
               core_usage_measures_a_process queued_probe_reports_waits)
