#pragma once

#include "analysis/live/live_selection.hpp"
#include "query/review.hpp"
#include "record/session/session_options.hpp"

namespace schedwhy {

struct MetricsPlan {
  std::string path;
  std::string_view signature;  // how the text starts; an existing file is replaced only if it starts so too
  Nanos period = 0;
  Filter filter;
  GroupMetrics::Options metrics;
  std::size_t review_rows = 0;  // for each table of the reviews. With 0 there are no reviews

  // Gives the whole text of the file. `wall_clock` is counted from the epoch.
  std::function<std::string(const TraceOutline&, const GroupMetrics::Reading&, Nanos wall_clock,
                            const std::optional<ReviewTotals>&)>
      text_of;
  // Called after the capture, before the wait for the command.
  std::function<void(const LiveSelection& watched)> on_end;
};

// Replaces the file once in each period, without root, until the capture ends. Returns the exit status.
Result<int> keep_metrics_file(SessionOptions options, const MetricsPlan& plan);

}  // namespace schedwhy
