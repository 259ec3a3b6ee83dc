# A project that knows only the installed package, and has no C++ of its own.
cmake_minimum_required(VERSION 3.16)
project(outside C)
find_package(schedwhy 0.1 REQUIRED)

add_executable(with_shared main.c)
target_link_libraries(with_shared schedwhy::schedwhy)
add_executable(with_static main.c)
target_link_libraries(with_static schedwhy::static)
