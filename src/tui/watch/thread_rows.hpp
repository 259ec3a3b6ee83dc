#pragma once

#include "query/browse/browsable_trace.hpp"
#include "table/table.hpp"

namespace schedwhy::tui {

// What a thread did in the time on screen.
struct ThreadRow {
  ThreadId id = 0;
  ThreadSlot time;
  std::optional<LoopCounts> loop;
  Nanos rank = 0;
};

Columns<ThreadRow> thread_columns(const TraceOutline& trace, const SlotTotals& slots,
                                  const std::vector<ThreadRow>& rows);

}  // namespace schedwhy::tui
