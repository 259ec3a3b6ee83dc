#include "query/listings/core_map.hpp"

#include <map>

#include "query/listings/row_observer.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

CpuSet cores_to_map(const TraceOutline& trace, const Selection& selection) {
  CpuSet cores;
  for (const CpuId cpu : (selection.cpus.empty() ? trace.cpus : selection.cpus).list()) {
    if (cpu < trace.info.cpu_slots) cores.add(cpu);
  }
  return cores;
}

class CoreSliceObserver : public RowObserver<CoreSlice> {
 public:
  CoreSliceObserver(const TraceOutline& trace, const Selection& selection,
                    const std::function<bool(const CoreSlice&)>& take)
      : RowObserver(take), selection_(selection), cores_(cores_to_map(trace, selection)) {}

  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    const CoreSlice slice{cpu, holder, selection_.window.clip(start, end)};
    const bool shown =
        is_thread(holder) ? selection_.has_thread(holder) && selection_.has_cpu(cpu) : cores_.contains(cpu);
    if (shown && slice.range.length() > 0) hand_over(slice);
  }

 private:
  const Selection& selection_;
  CpuSet cores_;
};

// Sums the slices of each core into cells.
class CoreMapBuilder : public Observer {
 public:
  CoreMapBuilder(const TraceOutline& trace, const Selection& selection, Nanos step)
      : trace_(trace),
        selection_(selection),
        step_(step),
        cores_(trace.info.cpu_slots),
        running_(trace.threads.size()) {
    const auto count = static_cast<std::size_t>((selection.window.length() + step - 1) / step);
    for (const CpuId cpu : cores_to_map(trace, selection).list()) cores_[cpu].cells.resize(count);
  }

  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
    CoreTimes& core = cores_[cpu];
    if (core.cells.empty() || holder == kIdle) return;
    const TimeRange range = selection_.window.clip(start, end);
    for (Nanos at = range.start; at < range.end;) {
      const Nanos offset = at - selection_.window.start;
      const auto index = static_cast<std::size_t>(offset / step_);
      const Nanos length = std::min(range.end - at, step_ - offset % step_);
      at += length;
      CellTimes& cell = core.cells[index];
      if (!is_thread(holder) || !selection_.has_thread(holder)) {
        (is_thread(holder) ? cell.others : holder == kOffline ? cell.offline : cell.unknown) += length;
        continue;
      }
      if (std::exchange(core.open_cell, index) != index) core.open_times.clear();
      running_[holder] += length;
      if (const Nanos time = core.open_times[holder] += length; time > cell.thread_time) {
        cell.thread = holder;
        cell.thread_time = time;
      }
    }
  }

  CoreMap finish() const {
    CoreMap map{selection_.window, step_};
    map.shows_other_threads = !selection_.every_thread && trace_.info.sees.other_threads;
    for (const CpuId cpu : cores_to_map(trace_, selection_).list()) {
      std::vector<CoreMap::Cell> cells;
      cells.reserve(cores_[cpu].cells.size());
      for (const CellTimes& times : cores_[cpu].cells)
        cells.push_back(cell_of(times, std::min(step_, map.window.length() - std::ssize(cells) * step_)));
      map.cores.push_back({cpu, std::move(cells)});
    }
    for (ThreadId id = kFirstThread; id < running_.size(); ++id) {
      if (running_[id] > 0) map.threads.push_back(id);
    }
    std::ranges::stable_sort(map.threads, std::greater(), [this](ThreadId id) { return running_[id]; });
    return map;
  }

 private:
  struct CellTimes {
    ThreadId thread = kIdle;  // the selected thread that ran longest, if any ran
    Nanos thread_time = 0;
    Nanos others = 0;
    Nanos unknown = 0;
    Nanos offline = 0;
  };
  struct CoreTimes {
    std::vector<CellTimes> cells;  // empty for a core that is not shown
    // A core's slices come in order, so the time of each thread is needed only for one cell at a time.
    std::size_t open_cell = 0;
    std::map<ThreadId, Nanos> open_times;
  };

  static CoreMap::Cell cell_of(const CellTimes& times, Nanos length) {
    using Kind = CoreMap::Cell::Kind;
    if (times.thread_time > 0) return {Kind::selected_thread, 2 * times.thread_time >= length, times.thread};
    if (2 * times.offline > length) return {Kind::offline};
    const Nanos idle = length - times.others - times.unknown - times.offline;
    if (times.unknown > std::max(idle, times.others)) return {Kind::unknown};
    return {times.others > idle ? Kind::other_threads : Kind::idle};
  }

  const TraceOutline& trace_;
  const Selection& selection_;
  Nanos step_;
  std::vector<CoreTimes> cores_;
  std::vector<Nanos> running_;  // by thread
};

}  // namespace

Result<> for_each_core_slice(const store::TraceFile& file, const Selection& selection,
                             const std::function<bool(const CoreSlice&)>& take) {
  CoreSliceObserver observer(file.outline(), selection, take);
  return replay(file, chunks_for_cores_from(file, selection.window.start), observer);
}

Nanos round_map_step(Nanos window, std::size_t cells) {
  const auto count = static_cast<Nanos>(cells);
  for (Nanos decade = 1;; decade *= 10) {
    for (const Nanos round : {10, 15, 20, 25, 40, 50, 80}) {
      if (decade * round >= (window + count - 1) / count) return decade * round;
    }
  }
}

bool map_is_too_large(const TraceOutline& trace, const Selection& selection, Nanos step) {
  const auto cores = static_cast<std::int64_t>(cores_to_map(trace, selection).size());
  return cores > 0 && selection.window.length() / step > kMostMapCells / cores;
}

Result<CoreMap> map_cores(const store::TraceFile& file, const Selection& selection, Nanos step) {
  CoreMapBuilder builder(file.outline(), selection, step);
  TRY(replay(file, chunks_for_cores_from(file, selection.window.start), builder));
  return builder.finish();
}

}  // namespace schedwhy
