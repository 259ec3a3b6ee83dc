# One target for each folder, from every .cpp file in it. A folder may include the layers that it USES and all
# that those use, but for the ones after NEVER. A COLD layer has no loop that sees every event. It is optimised
# for size, which compiles in two thirds of the time.
function(layer name)
  cmake_parse_arguments(layer "COLD" "TYPE" "USES;NEVER;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /main\\.cpp$)
  set(scope PUBLIC)
  if(NOT sources)
    set(layer_TYPE INTERFACE)
    set(scope INTERFACE)
  elseif(NOT layer_TYPE)
    set(layer_TYPE STATIC)
  endif()
  add_library(schedwhy_${name} ${layer_TYPE} ${sources})
  if(sources)
    set_target_properties(schedwhy_${name} PROPERTIES UNITY_BUILD ${SCHEDWHY_UNITY})
    # Parsing the standard headers takes seconds, so the first layer of each sort does it for the others.
    set(first_of_sort base)
    if(layer_COLD)
      set(first_of_sort sys)
      target_compile_options(schedwhy_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
    endif()
    if(name STREQUAL first_of_sort)
      target_precompile_headers(schedwhy_${name} PRIVATE <fmt/format.h> <algorithm> <array> <cmath> <deque>
        <functional> <future> <map> <memory> <optional> <set> <span> <string> <unordered_map> <variant> <vector>)
    else()
      target_precompile_headers(schedwhy_${name} REUSE_FROM schedwhy_${first_of_sort})
    endif()
  endif()

  set(below ${name})
  foreach(used IN LISTS layer_USES)
    list(APPEND below ${below_${used}})
  endforeach()
  list(REMOVE_DUPLICATES below)
  set(below_${name} ${below} PARENT_SCOPE)
  list(REMOVE_ITEM below "" ${layer_NEVER})
  set(layer_rules "${layer_rules}set(below_${name} ${below})\n" PARENT_SCOPE)

  list(TRANSFORM layer_USES PREPEND schedwhy_)
  target_include_directories(schedwhy_${name} ${scope} ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(schedwhy_${name} ${scope} ${layer_USES} ${layer_LIBRARIES})
endfunction()

layer(base LIBRARIES fmt::fmt ${ATOMIC_LIBRARY})

layer(event USES base)
layer(table USES base)
layer(sys COLD USES base)
# After stdc++, so that only the demangler comes from the archive supc++.
layer(symbols USES base LIBRARIES PkgConfig::elf PkgConfig::zlib ${IBERTY_LIBRARY} stdc++ supc++)

layer(decode USES event)
layer(state USES event)
layer(store USES state sys LIBRARIES PkgConfig::zstd PkgConfig::xxhash PkgConfig::zlib)
layer(render USES table)
layer(page COLD USES sys)
layer(unwind USES event symbols sys LIBRARIES PkgConfig::dw PkgConfig::lzma)

layer(capture USES decode sys symbols LIBRARIES PkgConfig::bpf)
layer(replay USES store LIBRARIES Threads::Threads)
layer(process COLD USES sys render)

layer(sampling COLD USES capture unwind LIBRARIES PkgConfig::xxhash)
layer(import USES decode store unwind LIBRARIES ${CMAKE_DL_LIBS})

# Facts, then answers, then words.
layer(analysis USES replay)
layer(query USES analysis)
layer(report COLD USES query render NEVER replay state)
layer(record COLD USES query sampling)

# The front ends. They get every answer from query and report.
set(below_answers analysis replay state)
layer(web COLD USES report page NEVER ${below_answers})
# It also copies events into other tools' formats, which takes a replay. The kernel's formats must keep within
# the limits of decode, which reads them back.
layer(export USES report page decode NEVER analysis LIBRARIES PkgConfig::sqlite)
layer(tui COLD USES report record process NEVER ${below_answers})
target_link_libraries(schedwhy_tui PRIVATE PkgConfig::ncurses)
# Its macros would not match the precompiled headers, and _GNU_SOURCE implies them.
set_target_properties(PkgConfig::ncurses PROPERTIES INTERFACE_COMPILE_OPTIONS "")

layer(api USES report capture NEVER ${below_answers})
target_include_directories(schedwhy_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
set_source_files_properties(api/boundary.cpp PROPERTIES COMPILE_DEFINITIONS SCHEDWHY_VERSION="${PROJECT_VERSION}")

layer(cli COLD TYPE OBJECT USES export import tui web NEVER ${below_answers} capture sampling decode unwind LIBRARIES CLI11::CLI11)
set_source_files_properties(cli/command_list.cpp PROPERTIES COMPILE_DEFINITIONS SCHEDWHY_VERSION="${PROJECT_VERSION}")

add_executable(schedwhy cli/main.cpp)
target_link_libraries(schedwhy PRIVATE schedwhy_cli)
set_target_properties(schedwhy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS schedwhy COMPONENT tool)
include(${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/static.cmake)

set(rules ${CMAKE_CURRENT_BINARY_DIR}/layers.cmake)
file(GENERATE OUTPUT ${rules} CONTENT "${layer_rules}")
file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_custom_command(
  OUTPUT layers.checked
  COMMAND ${CMAKE_COMMAND} -DSOURCES=${CMAKE_CURRENT_SOURCE_DIR} -DRULES=${rules} -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake
  COMMAND ${CMAKE_COMMAND} -E touch layers.checked
  DEPENDS ${all_sources} ${rules}
  COMMENT "Checking the layers")
add_custom_target(check_layers DEPENDS layers.checked)
add_dependencies(schedwhy check_layers)

# The version of a trace's index is a digest of the layers that make it.
set(rule_sources ${all_sources})
list(FILTER rule_sources INCLUDE REGEX "/src/(base|event|state|replay|analysis|query)/")
set(rule_list ${CMAKE_CURRENT_BINARY_DIR}/generated/index_rules.list)
set(index_rules ${CMAKE_CURRENT_BINARY_DIR}/generated/index_rules.cpp)
file(GENERATE OUTPUT ${rule_list} CONTENT "${rule_sources}")
add_custom_command(
  OUTPUT ${index_rules}
  COMMAND ${CMAKE_COMMAND} -DLIST=${rule_list} -DOUTPUT=${index_rules} -P ${PROJECT_SOURCE_DIR}/cmake/index_rules.cmake
  DEPENDS ${rule_sources} ${rule_list})
target_sources(schedwhy_analysis PRIVATE ${index_rules})
set_source_files_properties(${index_rules} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# It changes what the headers of fmt mean, so it is compiled alone.
set_source_files_properties(base/fmt_inside.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

target_include_directories(schedwhy_capture PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(schedwhy_store SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
# The loops that see every event of a trace.
set_source_files_properties(store/column_decoder.cpp store/column_encoder.cpp store/planes.cpp analysis/index/part.cpp analysis/index/part_writer.cpp query/stalls/search.cpp import/binary/tracepoints.cpp import/converter.cpp
  import/perf_data/perf_attr.cpp import/perf_data/perf_data.cpp import/perf_data/perf_records.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-finline-functions>")

include(${PROJECT_SOURCE_DIR}/cmake/syscall_names.cmake)
write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/generated/syscall_names.inc)
set_source_files_properties(capture/system_calls.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The BPF programs are the same for every little-endian machine, and become part of the binary. v3 has 32-bit
# arithmetic and jumps, which Linux has taken since 5.1.
find_program(CLANG NAMES clang clang-14 REQUIRED)
find_path(BPF_INCLUDE_DIR bpf/bpf_helpers.h HINTS ${bpf_INCLUDE_DIRS} REQUIRED)
set(bpf_source ${CMAKE_CURRENT_SOURCE_DIR}/capture/bpf/sched.bpf.c)
set(bpf_object ${CMAKE_CURRENT_BINARY_DIR}/sched.bpf.o)
add_custom_command(
  OUTPUT ${bpf_object}
  COMMAND ${CLANG} -target bpfel -mcpu=v3 -O2 -g -Wall -Werror -fno-stack-protector -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
          -I${CMAKE_CURRENT_SOURCE_DIR} -idirafter ${BPF_INCLUDE_DIR} -MD -MF ${bpf_object}.d
          -c ${bpf_source} -o ${bpf_object}
  DEPENDS ${bpf_source}
  DEPFILE ${bpf_object}.d
  VERBATIM)
set_source_files_properties(capture/bpf/programs.cpp PROPERTIES
  OBJECT_DEPENDS ${bpf_object}
  COMPILE_DEFINITIONS SCHEDWHY_BPF_OBJECT="${bpf_object}")

# The viewer's page becomes part of the binary too. Its types are checked by tools/lint.
find_program(ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*.ts page/*.css)
set(page_folder ${CMAKE_CURRENT_BINARY_DIR}/page)
add_custom_command(
  OUTPUT ${page_folder}/main.js ${page_folder}/style.css
  COMMAND ${ESBUILD} main.ts style.css --bundle --minify --target=es2020 --log-level=warning --outdir=${page_folder}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/page
  DEPENDS ${page_sources}
  VERBATIM)
set_source_files_properties(page/page.cpp PROPERTIES
  OBJECT_DEPENDS "${page_folder}/main.js;${page_folder}/style.css"
  COMPILE_DEFINITIONS SCHEDWHY_PAGE_FOLDER="${page_folder}")
