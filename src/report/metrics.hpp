#pragma once

#include "query/review.hpp"

namespace schedwhy {

// The text always starts with this.
constexpr std::string_view kMetricsSignature = "# HELP schedwhy_";

// How many series the text has at most, whatever the source: about the capture itself, and for each group.
constexpr std::size_t kOwnSeries = 5;
constexpr std::size_t kSeriesOfGroup = GroupMetrics::kBounds.size() + 9;
// The same for the reviews. The first is for their own two and for the rows of the group (other), with room
// for 20 kinds of finding and of object. The second is for one row of each table.
constexpr std::size_t kOwnReviewSeries = 2 + 20 * 2 * 2 + 20 * 2 + 1;
constexpr std::size_t kSeriesOfReviewRows = 4;

// The metrics in the text format of Prometheus. What the source cannot see has no series. `wall_clock` is
// counted from the epoch.
std::string metrics_text(const TraceOutline& trace, const GroupMetrics::Reading& metrics, Nanos wall_clock,
                         const std::optional<ReviewTotals>& reviews = {});

}  // namespace schedwhy
