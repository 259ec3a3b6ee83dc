#pragma once

#include <functional>
#include <string>

#include "record/recent_trace.hpp"

namespace schedwhy {

using SaveWindow = std::function<Result<>(const RecentWindow&, const std::string& path)>;

// Prepares to save windows under names that the user types later, in the terminal view. Call it before the
// session gives up root.
Result<SaveWindow> prepare_window_saving();

}  // namespace schedwhy
