#pragma once

#include <string>
#include <vector>

namespace schedwhy::cli {

// The words after the program's name. Returns the exit status, after saying what went wrong.
int run_command_line(std::vector<std::string> arguments);

}  // namespace schedwhy::cli
