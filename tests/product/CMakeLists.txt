# The product as a whole: its promises, its manual, and what it generates.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(product_test name label)
  add_test(NAME Product.${name} COMMAND ${ARGN} ${PROJECT_BINARY_DIR})
  set_tests_properties(Product.${name} PROPERTIES LABELS ${label} TIMEOUT 180 SKIP_RETURN_CODE 77)
endfunction()

product_test(keeps_its_promises unit ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/promises.py)
product_test(survives_damaged_traces unit ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/damage.py)
product_test(does_what_the_manual_shows live ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/docs.py)
product_test(python_reads_traces unit ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/python_reader.py)
foreach(check pandas_takes_the_rows duckdb_ranks_many_hosts the_alert_rules_fire_only_when_they_should)
  product_test(${check} unit ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/other_tools.py ${check})
endforeach()
product_test(prometheus_alerts_on_a_real_stall live
             ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/other_tools.py prometheus_alerts_on_a_real_stall)
set(perf_sched ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/perf_sched.py)
product_test(takes_perfs_words unit ${perf_sched} Alone)
product_test(reads_files_as_perf_does unit ${perf_sched} BesidePerf)
product_test(records_as_perf_does live ${perf_sched} Live)
foreach(check every_command_has_a_sound_page bash_completes fish_completes zsh_completes
              fetch_content_gives_the_markers_alone an_include_against_the_layers_is_refused)
  product_test(${check} unit ${CMAKE_CURRENT_SOURCE_DIR}/tree.sh ${check})
endforeach()
foreach(check lint_follows_indirect_includes the_build_shows_progress_and_errors only_failed_tests_get_one_retry)
  product_test(${check} unit ${CMAKE_CURRENT_SOURCE_DIR}/tools.sh ${check})
endforeach()

add_test(NAME Product.finds_the_planted_causes
         COMMAND ${PROJECT_SOURCE_DIR}/tools/casebook --strict -v --score ${PROJECT_SOURCE_DIR}/tests/fixtures/casebook
                 --binary ${PROJECT_BINARY_DIR}/schedwhy)
set_tests_properties(Product.finds_the_planted_causes PROPERTIES LABELS unit)
