# The program as one file that needs no library, from the same objects. It is built only on request.
set(archives)
foreach(layer IN LISTS below_cli)
  get_target_property(type schedwhy_${layer} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND archives $<TARGET_FILE:schedwhy_${layer}>)
  endif()
endforeach()
list(APPEND archives bpf dw elf iberty ncursesw tinfo sqlite3 xxhash zstd lzma bz2 z ${ATOMIC_LIBRARY})
list(JOIN archives "," archives)

add_executable(schedwhy_static EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:schedwhy_cli> cli/main.cpp ${PROJECT_SOURCE_DIR}/packaging/static_start.cpp)
target_include_directories(schedwhy_static PRIVATE . $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(schedwhy_static PRIVATE "$<LINK_GROUP:RESCAN,${archives}>" Threads::Threads)
target_link_options(schedwhy_static PRIVATE -static LINKER:--gc-sections -s)
add_dependencies(schedwhy_static schedwhy)
set_target_properties(schedwhy_static PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
