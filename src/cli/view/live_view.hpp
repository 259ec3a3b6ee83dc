#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/selection.hpp"
#include "cli/live/session.hpp"
#include "cli/view/address.hpp"

namespace schedwhy::cli {

struct LiveView {
  LiveOptions live;
  Filter filter;
  JobOptions jobs;
  Nanos span = 0;  // how much of the past is kept
  bool may_open_browser = true;
};

// Captures in this process. A child without privileges serves the page, and is handed the recent past as a
// file.
Result<int> run_live_view(LiveView view, ViewAddress address);

}  // namespace schedwhy::cli
