#pragma once

#include <fmt/core.h>

#include "query/sched/sched_events.hpp"
#include "render/escape.hpp"

// How perf 6.1 writes times, ids and names. Like perf, these cut the last digit and do not round it.

namespace schedwhy::perf_form {

// It stands where perf would print a figure that the trace does not show. It keeps the number of columns.
constexpr std::string_view kUnseenFigure = "-";

inline std::string seconds(Nanos time) {
  return fmt::format("{}.{:06}", time / kSecond, time % kSecond / kMicrosecond);
}

inline std::string milliseconds(std::optional<Nanos> time) {
  if (!time) return std::string(kUnseenFigure);
  return fmt::format("{}.{:03}", *time / kMillisecond, *time % kMillisecond / kMicrosecond);
}

// perf has -1 for an id that it does not know.
inline std::int64_t id_or_unknown(std::uint32_t id) { return id != 0 ? std::int64_t{id} : -1; }
inline std::int64_t tid(const SchedTask& task) { return task.id == kIdle ? 0 : id_or_unknown(task.tid); }
inline std::int64_t pid(const SchedTask& task) { return task.id == kIdle ? 0 : id_or_unknown(task.pid); }

inline std::string name(const SchedTask& task) {
  return task.name.empty() ? fmt::format(":{}", tid(task)) : printable(task.name);
}

// In a tracepoint's fields, each core has an idle task of its own.
inline std::string name_on(const SchedTask& task, CpuId cpu) {
  return task.id == kIdle ? fmt::format("{}/{}", task.name, cpu) : name(task);
}

inline char state_on_leaving(const Event& event) {
  if (event.thread == kIdle) return 'R';
  if (!is_thread(event.thread)) return '?';
  switch (event.reason()) {
    case SwitchReason::preempted:
    case SwitchReason::yield: return 'R';
    case SwitchReason::sleep: return 'S';
    case SwitchReason::block:
    case SwitchReason::iowait: return 'D';
    case SwitchReason::stop: return 'T';
    case SwitchReason::exit: return 'X';
    case SwitchReason::voluntary: break;
  }
  return '?';
}

// One more than the highest core's number.
inline std::size_t core_columns(const TraceOutline& trace) {
  return trace.cpus.empty() ? trace.info.cpu_slots : trace.cpus.list().back() + std::size_t{1};
}

}  // namespace schedwhy::perf_form
