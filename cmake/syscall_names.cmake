# Writes `file` with a line {"read", SYS_read}, for each system call of the architecture that we build for.
function(write_syscall_names file)
  if(CMAKE_SYSROOT)
    set(sysroot --sysroot=${CMAKE_SYSROOT})
  endif()
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} ${sysroot} -E -dM -include sys/syscall.h -x c++ /dev/null
    OUTPUT_VARIABLE macros
    COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define SYS_[a-z0-9_]+ " lines "${macros}")
  list(SORT lines)
  list(TRANSFORM lines REPLACE "#define SYS_([a-z0-9_]+) " "{\"\\1\", SYS_\\1},\n")
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
endfunction()
