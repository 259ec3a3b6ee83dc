#pragma once

#include <functional>
#include <vector>

#include "analysis/selection.hpp"
#include "store/reader.hpp"

// The answers to `map`: who held each core, either exactly or in cells of equal length. Both cover the
// selected cores, or else all cores of the trace.

namespace schedwhy {

struct CoreSlice {
  CpuId cpu = 0;
  ThreadId holder = 0;  // a selected thread, kIdle, kUnseen or kOffline
  TimeRange range;
};

// Calls `take` with each slice, in the order of their ends, until it returns false.
Result<> for_each_core_slice(const store::TraceFile& file, const Selection& selection,
                             const std::function<bool(const CoreSlice&)>& take);

struct CoreMap {
  struct Cell {
    // A cell in which a selected thread ran at all is that thread's. Any other goes to what filled most of
    // it.
    enum class Kind : std::uint8_t { selected_thread, other_threads, idle, offline, unknown };

    Kind kind = Kind::idle;
    bool ran_for_half = false;  // `thread` ran for half of the cell or more
    ThreadId thread = kIdle;    // the selected thread that ran longest
  };
  struct Core {
    CpuId cpu = 0;
    std::vector<Cell> cells;
  };

  TimeRange window;
  Nanos step = 0;  // the length of a cell; the last one may be shorter
  std::vector<Core> cores = {};
  std::vector<ThreadId> threads = {};  // the selected ones that ran, longest first
  bool shows_other_threads = false;    // a cell can be of that kind
};

// The shortest round step that covers the window in this many cells.
Nanos round_map_step(Nanos window, std::size_t cells);

// A cell takes about 50 bytes while it is counted, so this keeps a map near 100 MB.
constexpr std::int64_t kMostMapCells = 2'000'000;
bool map_is_too_large(const TraceOutline& trace, const Selection& selection, Nanos step);

Result<CoreMap> map_cores(const store::TraceFile& file, const Selection& selection, Nanos step);

}  // namespace schedwhy
