#pragma once

#include <string>

namespace schedwhy {

// Starts a program that outlives us, such as a browser. It runs as the user who ran sudo, with the signal
// settings and the limit on open files that we were started with, and its streams lead to /dev/null.
void start_detached(const std::string& program, const std::string& argument);

}  // namespace schedwhy
