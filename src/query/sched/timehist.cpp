#include "query/sched/timehist.hpp"

#include <cmath>

namespace schedwhy {
namespace {

void add_if_seen(std::optional<std::int64_t>& sum, std::optional<std::int64_t> amount) {
  if (sum && amount) *sum += *amount;
}

TaskRuns no_runs(const Sight& sees) {
  TaskRuns runs;
  if (!sees.lacks_reasons) runs.after_preemption = 0;
  if (!sees.lacks_reasons && sees.wakeups) runs.after_sleep = runs.after_block = 0;
  if (sees.wakeups) runs.delay = 0;
  if (sees.migrations) runs.migrations = 0;
  return runs;
}

void add_ended_run(TaskRuns& runs, const EndedRun& run) {
  using enum SwitchReason;
  ++runs.runs;
  if (run.length) runs.lengths.add(*run.length);
  add_if_seen(runs.delay, run.delay);
  const SwitchReason reason = run.off_core_for;
  add_if_seen(is_involuntary(reason)                ? runs.after_preemption
              : reason == block || reason == iowait ? runs.after_block
                                                    : runs.after_sleep,
              run.off_core);
}

bool is_in_timehist(const SchedEvent& row, const Selection& selection, const TimehistQuestion& question) {
  const bool involved = is_selected(selection, row.current) || is_selected(selection, row.subject);
  switch (row.event.kind) {
    case EventKind::context_switch: return row.current.id != kUnseen && is_selected(selection, row.current);
    case EventKind::waking:
    case EventKind::wake_new: return question.wakeups && involved;
    case EventKind::migrate: return question.migrations && involved;
    case EventKind::loss_end: return true;
    default: return false;
  }
}

}  // namespace

void RunLengths::add(Nanos length) {
  shortest = count == 0 ? length : std::min(shortest, length);
  longest = std::max(longest, length);
  total += length;
  const double distance = static_cast<double>(length) - mean;
  mean += distance / static_cast<double>(++count);
  squares += distance * (static_cast<double>(length) - mean);
}

double RunLengths::relative_error() const {
  if (count < 2 || total == 0) return 0;
  return 100 * std::sqrt(squares / static_cast<double>(count - 1) / static_cast<double>(count)) / mean;
}

Result<TimehistSummary> for_each_timehist_event(const store::TraceFile& file, const Selection& selection,
                                                const TimehistQuestion& question,
                                                const std::function<bool(const SchedEvent&)>& take) {
  const TraceOutline& trace = file.outline();
  TimehistSummary summary;
  std::vector<TaskRuns> by_thread(trace.threads.size(), no_runs(trace.info.sees));
  const auto add = [&](const SchedEvent& row) {
    if (!selection.has_cpu(row.event.cpu) && has_known_core(row.event, trace.info.sees)) return true;
    if (row.is(EventKind::migrate)) add_if_seen(by_thread[row.subject.id].migrations, 1);
    if (!is_in_timehist(row, selection, question)) return true;
    if (row.is(EventKind::context_switch)) {
      ++summary.switches;
      add_ended_run(by_thread[row.current.id], row.run);
    }
    return take(row);
  };
  // The summary says which threads ended, and that can happen after the window.
  const ReadUntil until = question.summary ? ReadUntil::trace_end : ReadUntil::window_end;
  SchedTotals totals = TRY(for_each_sched_event(file, selection.window, until, add));

  for (ThreadId id = kFirstThread; id < by_thread.size(); ++id) {
    TaskRuns& runs = by_thread[id];
    if (runs.runs == 0) continue;
    runs.task = std::move(totals.tasks[id]);
    if (runs.lengths.count > 0) {
      summary.running = summary.running.value_or(0) + runs.lengths.total;
    } else {
      // What came before a run is measured from its start.
      runs.after_sleep = runs.after_block = runs.after_preemption = runs.delay = std::nullopt;
    }
    summary.tasks.push_back(std::move(runs));
  }
  std::ranges::stable_sort(summary.tasks, {}, [](const TaskRuns& runs) { return runs.task.tid; });
  for (const CpuId cpu : trace.cpus.list()) {
    if (selection.has_cpu(cpu) && cpu < totals.idle.size()) summary.cores.push_back({cpu, totals.idle[cpu]});
  }
  summary.every_thread = selection.every_thread;
  summary.span = totals.span.length();
  return summary;
}

}  // namespace schedwhy
