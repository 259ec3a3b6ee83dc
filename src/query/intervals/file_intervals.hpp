#pragma once

#include <functional>

#include "analysis/selection.hpp"
#include "query/intervals/interval.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Returns false to end the listing.
using VisitInterval = std::function<bool(ThreadId, const DescribedInterval&)>;

// Hands over each interval of the selected threads when it ends, and keeps none. Each thread's come in time
// order, without gaps.
Result<> for_each_interval(const store::TraceFile& file, const Selection& selection,
                           const VisitInterval& visit);

}  // namespace schedwhy
