#pragma once

#include "table/table.hpp"
#include "tui/watch/loop_log.hpp"
#include "tui/watch/picture.hpp"

namespace schedwhy::tui {

struct LoopFigures {
  Nanos period = 0;
  bool inferred = false;
  std::int64_t misses = 0;
  bool more_misses = false;  // there may be some that the trace cannot tell
  bool mostly_undecided = false;
};

std::optional<LoopFigures> loop_figures(const LoopLog& loops, ThreadId id, TimeRange range);

// What a thread did in the time on screen.
struct ThreadRow {
  ThreadId id = 0;
  ThreadTime time;
  std::optional<LoopFigures> loop;
  Nanos rank = 0;
};

Columns<ThreadRow> thread_columns(const TraceOutline& trace, const Picture& picture,
                                  const std::vector<ThreadRow>& rows);

}  // namespace schedwhy::tui
