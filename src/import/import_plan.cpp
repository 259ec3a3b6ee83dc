#include "import/import_plan.hpp"

#include <fmt/core.h>

#include "base/quantities.hpp"
#include "decode/prev_state.hpp"
#include "event/recorder_commands.hpp"

namespace schedwhy::imports {
namespace {

using Kind = ForeignEvent::Kind;

// A thread that is sent to a core this close to the end may run only after the recording has stopped.
constexpr Nanos kRecorderStopSkew = 10 * kMillisecond;

// A recording of the whole system has switches out of idle as well as into it. One of chosen threads has only
// the switches into idle.
bool never_leaves_idle(const ForeignTrace& trace) {
  const auto goes_idle = [](const ForeignTrace::Core& core) { return core.into_idle > 1; };
  const auto comes_back = [](const ForeignTrace::Core& core) { return core.out_of_idle > 0; };
  return std::ranges::any_of(trace.cores, goes_idle) && std::ranges::none_of(trace.cores, comes_back);
}

bool wakes_a_thread_that_left(ForeignTrace& trace) {
  bool found = false;
  trace.threads.each(
      [&](Tid, const ForeignTrace::Thread& thread) { found |= thread.last_woken > thread.first_left; });
  return found;
}

void check_states(ForeignTrace& trace) {
  StateCodes& states = trace.states;
  states.settle(trace.info.kernel);
  const char* sign = states.idle_sleeps() ? "the idle task sleeps"
                     : !states.anyone_sleeps() && wakes_a_thread_that_left(trace)
                         ? "no thread ever sleeps, yet threads are woken"
                         : nullptr;
  if (sign == nullptr) return;
  states.give_up();
  trace.info.sees.lacks_reasons = true;
  trace.warn(
      fmt::format("the file's thread states cannot be right: {}. The time from leaving a core to the next "
                  "wake-up or run is unknown. If this is a tool's report, read its binary file instead.",
                  sign));
}

// Before its first event, a core whose buffer wrapped may have done anything.
void lose_overwritten_starts(ForeignTrace& trace) {
  std::optional<std::uint64_t> count;
  if (trace.overwritten > 0) count = trace.overwritten;
  for (std::uint32_t cpu = 0; cpu < trace.cores.size(); ++cpu) {
    const Nanos first = trace.cores[cpu].first;
    if (first == kEndOfTime) continue;
    trace.lose_until(cpu, first - 1, count);
    count = 0;
  }
}

// A core with no events may simply have been idle, but not once a thread was sent to it.
bool find_missing_cores(ForeignTrace& trace) {
  CpuSet missing;
  for (std::size_t cpu = 0; cpu < trace.cores.size(); ++cpu) {
    const ForeignTrace::Core& core = trace.cores[cpu];
    if (core.first == kEndOfTime && core.first_sent_to < trace.range.end - kRecorderStopSkew)
      missing.add(static_cast<CpuId>(cpu));
  }
  if (missing.empty()) return false;
  trace.warn("the file has no events of the cores " + missing.to_string() +
             ", though threads went there. A wait that is not seen to end is unknown, and others may hide a "
             "run there. Record all cores.");
  return true;
}

bool find_pid_namespace(ForeignTrace& trace, bool by_tracepoints) {
  if (!trace.pid_namespace.is_nested() && (by_tracepoints || !trace.idle_task_acts)) return false;
  if (by_tracepoints) {
    trace.warn("perf ran in a pid namespace. The ids shown are the host's, as in the tracepoints.");
  } else if (!trace.per_task) {
    trace.warn(
        "perf ran in a pid namespace, where threads outside it look like an idle core. Such time is unknown, "
        "and its samples count as lost. To see those threads, add -e sched:sched_switch.");
  }
  return true;
}

void describe_cores(ForeignTrace& trace) {
  TraceInfo& info = trace.info;
  info.cpu_slots = std::max<std::uint32_t>(trace.cores.size(), 1);
  trace.cores.resize(info.cpu_slots);
  for (std::uint32_t cpu = 0; cpu < info.cpu_slots; ++cpu) info.online.add(static_cast<CpuId>(cpu));
}

}  // namespace

Result<ImportPlan> plan_import(ForeignTrace& trace, const std::string& file_name) {
  for (const std::string& sentence : trace.unread_parts) trace.warn(sentence);
  const bool has_switches = trace.count(Kind::context_switch) > 0;
  const bool has_records = trace.count(Kind::switch_record) > 0;
  if (!has_switches && !has_records && trace.count(Kind::sample) == 0) {
    std::string why = trace.complete ? "" : " It is cut short or damaged.";
    for (const StoredWarning& warning : trace.info.warnings) why += " Note: " + warning.with_example();
    return Error{fmt::format("{} has no scheduler events.{} Record with: {}", file_name, why,
                             commands_of_recorder(trace.info).scheduler)};
  }
  trace.per_task = trace.per_task || (trace.may_be_per_task && never_leaves_idle(trace));
  ImportPlan found;
  found.by_records = has_records && (!has_switches || trace.per_task);
  found.by_tracepoints = has_switches && !found.by_records;
  found.has_waking = trace.count(Kind::waking) > 0;
  found.sees_arrivals = found.by_records || !trace.per_task;

  TraceInfo& info = trace.info;
  Sight& sees = info.sees;
  sees.switches = has_switches || has_records;
  sees.other_threads = sees.switches && !trace.per_task;
  const bool whole_system = found.by_tracepoints && !trace.per_task;
  sees.wakeups = whole_system && (found.has_waking || trace.count(Kind::wakeup) > 0);
  sees.migrations = whole_system && trace.count(Kind::migrate) > 0;
  sees.iowait = sees.iowait && sees.wakeups;
  sees.interrupts = sees.interrupts && whole_system;
  sees.guesses_wakers =
      sees.wakeups && (!found.has_waking || (trace.wakes_without_context > 0 && !sees.interrupts));
  sees.lacks_cores = sees.lacks_cores && sees.switches;
  // A file with only some threads has only the changes of clock that those made.
  sees.frequency = sees.frequency && whole_system;
  found.misses_cores = whole_system && find_missing_cores(trace);
  found.infers_queues = sees.wakeups && !sees.migrations && !sees.lacks_cores &&
                        trace.count(Kind::wakeup) == 0 && trace.threads_change_cores;
  if (found.infers_queues) {
    trace.warn(
        "the file has neither sched_wakeup nor sched_migrate_task, so the core that a woken thread waited "
        "for is inferred from where it next ran. Record with: " +
        commands_of_recorder(info).scheduler);
  }
  if (found.by_tracepoints) check_states(trace);
  found.has_local_ids = find_pid_namespace(trace, found.by_tracepoints);
  if (trace.lacks_preemptions) {
    sees.lacks_reasons = true;
    trace.warn(
        "the file does not say whether a switch was a preemption, so all time off a core is unknown. The "
        "perf.data that it was made from does.");
  } else if (found.by_records && !trace.has_preempted_record &&
             version_of_release(info.kernel) < KernelVersion{4, 17}) {
    sees.lacks_reasons = true;
    trace.warn(
        "before Linux 4.17, a switch record does not say whether it was a preemption. All time off a core is "
        "unknown.");
  }
  if (found.by_tracepoints && !found.sees_arrivals) {
    trace.warn(
        "the file shows when its threads left a core, and not when they came back, so most of their time is "
        "unknown. Record with -a, or add --switch-events --sample-cpu.");
  }
  if (trace.count(Kind::note) > 0) {
    trace.warn(
        fmt::format("left out {} of an export, since its first note is missing or its times were changed.",
                    format_quantity(trace.count(Kind::note), "note")));
  }
  if (trace.impossible > 0) {
    trace.warn(fmt::format("left out {} with an impossible time, core or thread id.",
                           format_quantity(trace.impossible, "event")));
  }

  if (trace.wrapped && sees.switches) lose_overwritten_starts(trace);
  describe_cores(trace);
  info.start = trace.range.start;
  if (trace.wall_clock_offset)
    info.wall_clock_start = std::clamp<Nanos>(info.start + *trace.wall_clock_offset, 0, kEndOfTime);
  return found;
}

}  // namespace schedwhy::imports
