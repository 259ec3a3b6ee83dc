#pragma once

#include "tui/watch/live_footage.hpp"

namespace schedwhy::cli {

// Saves under the name that is typed in the terminal view. Before the session gives up root.
Result<tui::LiveFootage::Saving> prepare_saving();

}  // namespace schedwhy::cli
