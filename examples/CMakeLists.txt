add_executable(stall_demo stall_demo.cpp)
target_link_libraries(stall_demo PRIVATE Threads::Threads)
set_target_properties(stall_demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
