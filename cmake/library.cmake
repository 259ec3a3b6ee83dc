# libschedwhy.so and libschedwhy.a, from the api layer and what it uses, and their installation.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Follows the links of `target` to our own layers, and to the system's libraries.
function(collect_dependencies target)
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  foreach(link IN LISTS links)
    if(link MATCHES "^schedwhy_" AND NOT link IN_LIST layers)
      list(APPEND layers ${link})
      collect_dependencies(${link})
    elseif(link MATCHES "^PkgConfig::(.*)")
      list(APPEND system_libraries ${${CMAKE_MATCH_1}_STATIC_LIBRARIES})
    endif()
  endforeach()
  return(PROPAGATE layers system_libraries)
endfunction()
set(layers schedwhy_api)
set(system_libraries)
collect_dependencies(schedwhy_api)
if(fmt_VERSION_MAJOR GREATER 10)  # see base/fmt_inside.cpp
  list(APPEND system_libraries fmt)
endif()
# Debian 12's libbpf.pc leaves out libelf. Of each name the last is kept, which follows all that need it.
list(APPEND system_libraries elf z iberty stdc++ supc++ m pthread ${ATOMIC_LIBRARY})
list(REVERSE system_libraries)
list(REMOVE_DUPLICATES system_libraries)
list(REVERSE system_libraries)

set(objects)
foreach(layer IN LISTS layers)
  get_target_property(type ${layer} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND objects $<TARGET_OBJECTS:${layer}>)
  endif()
endforeach()

add_library(library_static STATIC ${objects})
target_link_libraries(library_static INTERFACE ${system_libraries})

# From the archive, so that it has only the objects, and needs only the libraries, that the interface uses.
set(version_script ${PROJECT_SOURCE_DIR}/cmake/libschedwhy.map)
add_library(library_shared SHARED $<TARGET_OBJECTS:schedwhy_api>)
target_link_libraries(library_shared PRIVATE library_static)
# nodelete: helper threads may be running when a plug-in that uses us is unloaded.
target_link_options(library_shared PRIVATE
  LINKER:--version-script=${version_script},--as-needed,--gc-sections,-z,defs,-z,nodelete)
set_target_properties(library_shared PROPERTIES
  LINK_DEPENDS ${version_script} EXPORT_NAME schedwhy SOVERSION 1 VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
set_target_properties(library_static PROPERTIES EXPORT_NAME static)

foreach(library library_shared library_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME schedwhy LINKER_LANGUAGE CXX)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(schedwhy::schedwhy ALIAS library_shared)
add_library(schedwhy::static ALIAS library_static)
add_custom_target(library DEPENDS library_shared library_static)

set_target_properties(library_marks PROPERTIES EXPORT_NAME marks)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/schedwhy)
install(TARGETS library_shared library_static library_marks EXPORT schedwhy
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/schedwhy TYPE INCLUDE)
install(EXPORT schedwhy NAMESPACE schedwhy:: FILE schedwhy-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(schedwhy-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/schedwhy-config.cmake ${PROJECT_BINARY_DIR}/schedwhy-config-version.cmake
        DESTINATION ${package_folder})

# Relative to the file itself, so that the installation can be moved.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
configure_file(cmake/schedwhy.pc.in schedwhy.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/schedwhy.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
