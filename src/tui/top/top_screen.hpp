#pragma once

#include <functional>

#include "process/monitor.hpp"

namespace schedwhy::tui {

// Shows one process live, on a screen of its own, until the user leaves that.
using WatchProcess = std::function<Result<>(std::uint32_t pid)>;

// Takes the terminal until the user quits, or for so many refreshes.
Result<> show_top(process::Monitor& monitor, std::size_t refreshes, const WatchProcess& watch_process);

}  // namespace schedwhy::tui
