#pragma once

#include "table/table.hpp"
#include "tui/watch/picture.hpp"

namespace schedwhy::tui {

// What a thread did in the time on screen.
struct ThreadRow {
  ThreadId id = 0;
  ThreadTime time;
  std::optional<Picture::Loop> loop;
  Nanos rank = 0;
};

Columns<ThreadRow> thread_columns(const TraceOutline& trace, const Picture& picture,
                                  const std::vector<ThreadRow>& rows);

}  // namespace schedwhy::tui
