# Debian's python3 looks in lib/python3/dist-packages under /usr, and in a folder with its version elsewhere.
# That is why tools/build installs Python first.
find_package(Python3 QUIET COMPONENTS Interpreter)
if(Python3_FOUND AND NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
  set(python python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR})
else()
  set(python python3)
endif()
set(SCHEDWHY_PYTHON_DIR lib/${python}/dist-packages CACHE STRING "Where the Python module is installed")
install(DIRECTORY schedwhy DESTINATION ${SCHEDWHY_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
