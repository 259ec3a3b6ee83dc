#include "report/sched/timehist.hpp"

#include "report/sched/forms.hpp"

namespace schedwhy {
namespace {

std::string timehist_name(const SchedTask& task) {
  if (task.id == kIdle) return task.name;
  if (task.tid == task.pid) return fmt::format("{}[{}]", perf_form::name(task), perf_form::tid(task));
  return fmt::format("{}[{}/{}]", perf_form::name(task), perf_form::tid(task), perf_form::pid(task));
}

class TimehistRows {
 public:
  // perf's picture of the cores has one column more than there are cores.
  TimehistRows(Output& out, const TraceOutline& trace, const TimehistLayout& layout, bool with_wakeups)
      : out_(out), layout_(layout), with_wakeups_(with_wakeups), cores_(perf_form::core_columns(trace) + 1) {}

  void write_heading() {
    std::string digits;
    for (std::size_t cpu = 0; cpu < cores_; ++cpu) digits += fmt::format("{:x}", cpu % 16);
    const auto line = [this](const std::string& start, const std::string& cores, std::string_view task,
                             std::string_view times, std::string_view state) {
      out_ << start << visual(cores) << fmt::format(" {:30}  {}", task, times);
      out_.line(layout_.state ? fmt::format("  {:5}", state) : "");
    };
    line(fmt::format("{:>15} {:>6} ", "time", "cpu"), digits, "task name", "wait time  sch delay   run time",
         "state");
    line(std::string(23, ' '), std::string(cores_, ' '), "[tid/pid]", "   (msec)     (msec)     (msec)", "");
    line("--------------- ------ ", std::string(cores_, '-'), std::string(30, '-'),
         "---------  ---------  ---------", "-----");
  }

  void write(const SchedEvent& row) {
    if (row.is(EventKind::loss_end)) return write_loss(row.event);
    out_ << fmt::format("{:>15} [{:04}] ", perf_form::seconds(row.event.time), row.event.cpu);
    if (row.is(EventKind::context_switch)) return write_switch(row);
    const bool moves = row.is(EventKind::migrate);
    out_ << visual(moves ? " " + picture(row, 'm') + " " : picture(row, ' '));
    out_ << fmt::format(" {:30} {:34}{}: {}", timehist_name(row.current), "", moves ? "migrated" : "awakened",
                        timehist_name(row.subject));
    if (moves) out_ << fmt::format(" cpu {} => {}", as_migration(row.event).from, as_migration(row.event).to);
    out_.end_line();
  }

 private:
  std::string visual(const std::string& cores) const { return layout_.cpu_visual ? " " + cores + " " : ""; }

  std::string picture(const SchedEvent& row, char letter) const {
    std::string cores(layout_.cpu_visual ? cores_ : 0, ' ');
    if (row.event.cpu < cores.size()) cores[row.event.cpu] = letter;
    return cores;
  }

  void write_switch(const SchedEvent& row) {
    using perf_form::milliseconds;
    const bool idle = row.current.id == kIdle;
    out_ << visual(picture(row, idle ? 'i' : 's'));
    out_ << fmt::format(" {:30} {:>10} {:>10} {:>10} ", idle ? "<idle>" : timehist_name(row.current),
                        milliseconds(row.run.off_core), milliseconds(row.run.delay),
                        milliseconds(row.run.length));
    if (layout_.state) out_ << fmt::format(" {:>5} ", idle ? 'I' : perf_form::state_on_leaving(row.event));
    if (layout_.next) {
      out_ << fmt::format(" {:30}",
                          fmt::format("next: {}[{}]", perf_form::name_on(row.subject, row.event.cpu),
                                      perf_form::tid(row.subject)));
    } else if (with_wakeups_) {
      out_ << std::string(32, ' ');
    }
    out_.end_line();
  }

  void write_loss(const Event& event) {
    const LossPayload loss = as_loss(event);
    const std::string unseen(perf_form::kUnseenFigure);
    out_.line(fmt::format("{:>15} lost {} events on cpu {}", perf_form::seconds(event.time),
                          loss.uncounted || loss.count == 0 ? unseen : std::to_string(loss.count),
                          loss.unplaced ? unseen : std::to_string(event.cpu)));
  }

  Output& out_;
  TimehistLayout layout_;
  bool with_wakeups_;
  std::size_t cores_;
};

std::string task_runs_line(const TaskRuns& runs, bool of_waits) {
  using perf_form::milliseconds;
  const RunLengths& lengths = runs.lengths;
  const std::string unseen(perf_form::kUnseenFigure);
  const auto length = [&](Nanos time) { return lengths.count > 0 ? milliseconds(time) : unseen; };
  const std::string start =
      fmt::format("{:>30}   {:5}  {:9} {:>12} ", timehist_name(runs.task),
                  perf_form::id_or_unknown(runs.task.parent_pid), runs.runs, length(lengths.total));
  if (of_waits) {
    return start + fmt::format("{:>10}  {:>10}  {:>10}  {:>10} ", milliseconds(runs.after_sleep),
                               milliseconds(runs.after_block), milliseconds(runs.after_preemption),
                               milliseconds(runs.delay));
  }
  return start + fmt::format("{:>10}  {:>10}  {:>10}   {:>5}   {:>5}", length(lengths.shortest),
                             length(static_cast<Nanos>(lengths.mean)), length(lengths.longest),
                             lengths.count > 0 ? fmt::format("{:.2f}", lengths.relative_error()) : unseen,
                             runs.migrations ? std::to_string(*runs.migrations) : unseen);
}

void write_timehist_tasks(Output& out, const TimehistSummary& summary, bool of_waits) {
  out.line();
  out.line(of_waits ? "Wait-time summary" : "Runtime summary");
  out.line(fmt::format("{:>30}  parent   sched-in     run-time{}", "comm",
                       of_waits ? "      sleep      iowait     preempt       delay"
                                : "    min-run     avg-run     max-run  stddev  migrations"));
  out.line(fmt::format("{:42}(count)       (msec)     (msec)      (msec)      (msec)       {}", "",
                       of_waits ? "(msec)" : "%"));
  out.line(std::string(117, '-'));
  for (const bool ended : {false, true}) {
    if (ended) out.line("\nTerminated tasks:");
    bool any = false;
    for (const TaskRuns& runs : summary.tasks) {
      if (runs.task.ended != ended) continue;
      out.line(task_runs_line(runs, of_waits));
      any = true;
    }
    if (!any) out.line(ended ? "<no terminated tasks>" : "<no still running tasks>");
  }
}

void write_timehist_totals(Output& out, const TimehistSummary& summary, std::size_t cores) {
  using perf_form::milliseconds;
  out.line("\nIdle stats:");
  for (const TimehistSummary::Core& core : summary.cores) {
    const std::string share =
        core.idle ? fmt::format("{:.2f}", 100 * in_seconds(*core.idle) / in_seconds(summary.span))
                  : std::string(perf_form::kUnseenFigure);
    out.line(fmt::format("    CPU {:2} idle for {:>10}  msec  ({:>6}%)", core.cpu, milliseconds(core.idle),
                         share));
  }
  out.line();
  out.line(fmt::format("    Total number of unique tasks: {}", summary.tasks.size()));
  out.line(fmt::format("Total number of context switches: {}", summary.switches));
  out.line(fmt::format("           Total run time (msec): {:>6} ", milliseconds(summary.running)));
  out.line(fmt::format("    Total scheduling time (msec): {:>6}  (x {})", milliseconds(summary.span), cores));
}

}  // namespace

Result<> write_timehist(Output& out, const store::TraceFile& file, const Selection& selection,
                        const TimehistQuestion& question, const TimehistLayout& layout) {
  TimehistRows rows(out, file.outline(), layout, question.wakeups);
  if (!layout.summary_only) rows.write_heading();
  const TimehistSummary summary =
      TRY(for_each_timehist_event(file, selection, question, [&](const SchedEvent& row) {
        if (!layout.summary_only) rows.write(row);
        return !out.failed();
      }));
  if (!question.summary) return Ok{};
  write_timehist_tasks(out, summary, layout.state);
  if (summary.every_thread) write_timehist_totals(out, summary, file.outline().cpus.size());
  return Ok{};
}

}  // namespace schedwhy
