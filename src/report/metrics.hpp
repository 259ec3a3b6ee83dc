#pragma once

#include "query/metrics.hpp"

namespace schedwhy {

// How many series the text has at most, whatever the source.
constexpr std::size_t kOwnSeries = 5;
constexpr std::size_t kSeriesOfGroup = GroupMetrics::kBounds.size() + 9;

// In the text format of Prometheus. What the source cannot see has no series. `wall_clock` is since the
// epoch.
std::string metrics_text(const TraceOutline& trace, GroupMetrics& metrics, Nanos wall_clock);

}  // namespace schedwhy
