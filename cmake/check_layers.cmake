# Refuses an include that goes against the layers. Run as a script, with SOURCES (the folder src) and RULES (a
# file that sets below_NAME for each layer).
cmake_minimum_required(VERSION 3.25)
include(${RULES})
file(GLOB_RECURSE files RELATIVE ${SOURCES} ${SOURCES}/*.cpp ${SOURCES}/*.hpp ${SOURCES}/*.c ${SOURCES}/*.h)
foreach(file IN LISTS files)
  string(REGEX MATCH "^[^/]+" layer ${file})
  if(NOT DEFINED below_${layer})
    message(FATAL_ERROR "src/${layer} is no layer. Declare it in src/CMakeLists.txt.")
  endif()
  file(STRINGS ${SOURCES}/${file} includes REGEX "^ *# *include *(\"[^/]+/|<[^/]+/.*hpp>)")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^[^\"<]*.([^/]+)/.*" "\\1" used "${line}")
    if((used STREQUAL ".." OR DEFINED below_${used}) AND NOT used IN_LIST below_${layer})
      message(SEND_ERROR "src/${file} has ${line}, but ${layer} may not include ${used}. "
                         "See docs/architecture.md.")
    endif()
  endforeach()
endforeach()
