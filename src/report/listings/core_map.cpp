#include "report/listings/core_map.hpp"

#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

Columns<Slice> slice_columns(const TraceOutline& trace) {
  const Columns<Slice> slice{
      {{"cpu"}, [](const Slice& row) { return Id{row.cpu}; }},
      {{"start_ns"}, [](const Slice& row) { return Instant{row.range.start}; }},
      {{"end_ns"}, [](const Slice& row) { return Instant{row.range.end}; }},
      {{"state"},
       [](const Slice& row) {
         return std::string(is_thread(row.holder)    ? "running"
                            : row.holder == kIdle    ? "idle"
                            : row.holder == kOffline ? "offline"
                                                     : "unknown");
       }},
  };
  return slice + identity_columns<Slice>("pid", "tid", "name", [&trace](const Slice& row) {
           return is_thread(row.holder) ? &trace.threads[row.holder] : nullptr;
         });
}

}  // namespace

CpuSet cores_to_map(const TraceOutline& trace, const Selection& selection) {
  CpuSet cores;
  for (const CpuId cpu : (selection.cpus.empty() ? trace.cpus : selection.cpus).list()) {
    if (cpu < trace.info.cpu_slots) cores.add(cpu);
  }
  return cores;
}

SliceListing::SliceListing(const TraceOutline& trace, const Selection& selection, TableSink& sink,
                           const Output& out)
    : Listing(trace, selection, slice_columns(trace), sink, out), cores_(cores_to_map(trace, selection)) {}

void SliceListing::on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
  const Slice slice{cpu, holder, selection_.window.clip(start, end)};
  const bool shown =
      is_thread(holder) ? selection_.has_thread(holder) && selection_.has_cpu(cpu) : cores_.contains(cpu);
  if (shown && slice.range.length() > 0) table_.add(slice);
}

CoreMap::CoreMap(const TraceOutline& trace, const Selection& selection, Nanos step)
    : selection_(selection), step_(step), lanes_(trace.info.cpu_slots), running_(trace.threads.size()) {
  const auto count = static_cast<std::size_t>((selection.window.length() + step - 1) / step);
  for (const CpuId cpu : cores_to_map(trace, selection).list()) lanes_[cpu].cells.resize(count);
}

void CoreMap::on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end) {
  Lane& lane = lanes_[cpu];
  if (lane.cells.empty() || holder == kIdle) return;
  const TimeRange range = selection_.window.clip(start, end);
  for (Nanos at = range.start; at < range.end;) {
    const Nanos offset = at - selection_.window.start;
    const auto index = static_cast<std::size_t>(offset / step_);
    const Nanos length = std::min(range.end - at, step_ - offset % step_);
    at += length;
    Cell& cell = lane.cells[index];
    if (!is_thread(holder) || !selection_.has_thread(holder)) {
      (is_thread(holder) ? cell.others : holder == kOffline ? cell.offline : cell.unknown) += length;
      continue;
    }
    if (std::exchange(lane.open_cell, index) != index) lane.open_times.clear();
    running_[holder] += length;
    cell.selected += length;
    if (const Nanos time = lane.open_times[holder] += length; time > cell.thread_time) {
      cell.thread = holder;
      cell.thread_time = time;
    }
  }
}

}  // namespace schedwhy
