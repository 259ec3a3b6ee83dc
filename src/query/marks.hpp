#pragma once

#include <functional>

#include "analysis/lanes/mark_filter.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Calls `take` with each marker of the selected threads, cores and time, in time order, until it returns
// false. An exporter that needs the markers between other events gives the events of its own replay to a
// MarkFilter, which finds the same ones.
Result<> for_each_mark(const store::TraceFile& file, const Selection& selection,
                       const std::function<bool(const ShownMark&)>& take);

}  // namespace schedwhy
