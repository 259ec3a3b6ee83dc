#pragma once

#include "query/metrics.hpp"

namespace schedwhy {

// The text always starts with this.
constexpr std::string_view kMetricsSignature = "# HELP schedwhy_";

// How many series the text has at most, whatever the source: about the capture itself, and for each group.
constexpr std::size_t kOwnSeries = 5;
constexpr std::size_t kSeriesOfGroup = GroupMetrics::kBounds.size() + 9;

// The metrics in the text format of Prometheus. What the source cannot see has no series. `wall_clock` is
// counted from the epoch.
std::string metrics_text(const TraceOutline& trace, const GroupMetrics::Reading& metrics, Nanos wall_clock);

}  // namespace schedwhy
