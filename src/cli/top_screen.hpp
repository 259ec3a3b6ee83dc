#pragma once

#include "process/monitor.hpp"

namespace schedwhy::cli {

// Takes the terminal until the user quits, or for so many refreshes.
Result<> show_top(process::Monitor& monitor, std::size_t refreshes);

}  // namespace schedwhy::cli
