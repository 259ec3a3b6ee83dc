#pragma once

#include "tui/watch/savable_capture.hpp"

namespace schedwhy::cli {

// Saves under the name that is typed in the terminal view. Before the session gives up root.
Result<tui::SavableCapture::Saving> prepare_saving();

}  // namespace schedwhy::cli
