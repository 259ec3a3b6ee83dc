#pragma once

#include "report/profile.hpp"

namespace schedwhy::tui {

// Takes the terminal until the user quits.
Result<> show_report(const CallGraph& graph, const ReportOptions& options);

}  // namespace schedwhy::tui
