#pragma once

#include "cli/job_options.hpp"
#include "cli/live/live_options.hpp"
#include "cli/reading.hpp"
#include "cli/view/address.hpp"
#include "query/viewer.hpp"

namespace schedwhy::cli {

struct LiveView {
  LiveOptions live;
  Filter filter;
  JobOptions jobs;
  Nanos span = 0;  // how much of the past is kept
  bool may_open_browser = true;
  std::shared_ptr<const ViewerBaseline> baseline = {};
};

// Serves the page of a running capture. Returns the exit status.
Result<int> run_live_view(const LiveView& view, ViewAddress address);

}  // namespace schedwhy::cli
