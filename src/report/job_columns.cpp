#include "report/job_columns.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

Value length_or_none(Nanos length) { return length > 0 ? Value(Duration{length}) : NotApplicable{}; }

Columns<LoopReport> distribution(std::array<std::string_view, 3> keys, Histogram LoopReport::*histogram,
                                 bool seen) {
  const auto at = [=](int percent) {
    return [=](const LoopReport& report) -> Value {
      const Histogram& values = report.*histogram;
      if (!seen || values.count() == 0) return Unseen{};
      return Duration{percent == 100 ? values.max() : values.percentile(percent).value_or(0)};
    };
  };
  return {{{keys[0]}, at(50)}, {{keys[1]}, at(99)}, {{keys[2]}, at(100)}};
}

// Rounded away from a stall, so that --from or --to with this time leaves it out.
std::string seconds_at(const TraceOutline& trace, Nanos time, bool round_up = false) {
  const Nanos milliseconds = (time - trace.range.start + (round_up ? kMillisecond - 1 : 0)) / kMillisecond;
  return format_seconds(milliseconds * kMillisecond, 3);
}

}  // namespace

std::string describe_stalls(const TraceOutline& trace, const LoopReport& report) {
  const LoopStall& longest = report.stalls.front();
  const std::string others = report.stall_count > 1 ? fmt::format(" That is the longest of {} such stalls.",
                                                                  format_count(report.stall_count))
                                                    : "";
  if (longest.place == LoopStall::Place::before_first_job) {
    return fmt::format(
        "Before its first job, the thread was held up for {}: the loop hung, or had not begun. "
        "If it had not, add --from {}s.{}",
        format_duration(longest.length), seconds_at(trace, longest.range.end, true), others);
  }
  return fmt::format(
      "Between two jobs, at {} s, the thread spent {}{} that was not its usual wait for a release.{}",
      seconds_at(trace, longest.range.start), format_duration(longest.length),
      longest.length > 2 * report.loop.period ? ", over two periods," : "", others);
}

std::string describe_tail(const TraceOutline& trace, const LoopStall& tail) {
  const std::string from = seconds_at(trace, tail.range.start);
  const std::string length = format_duration(tail.range.length());
  const std::string what =
      tail.exited
          ? fmt::format(
                "No job ended in the {} before the thread exited, from {} s on: the loop hung, or was over.",
                length, from)
          : fmt::format(
                "No job ended in the last {} of the trace, from {} s on, though the thread lived: the loop "
                "hangs, or is over.",
                length, from);
  return fmt::format("{} If it was over, add --to {}s.", what, from);
}

std::string_view name_of(Boundaries boundaries) {
  return std::array{"marker", "function", "syscall", "inferred"}[static_cast<std::size_t>(boundaries)];
}

std::vector<std::string> caveats_of(const TraceOutline& trace, const LoopReport& report, bool pauses_matter) {
  const auto at = [&trace](Nanos time) { return format_seconds(time - trace.range.start, 3); };
  std::vector<std::string> caveats;
  if (!report.stalls.empty()) caveats.push_back(describe_stalls(trace, report));
  if (report.tail) caveats.push_back(describe_tail(trace, *report.tail));
  if (report.misses_the_work()) {
    caveats.push_back(
        fmt::format("The thread ran for {} between its jobs, and only {} in them. If the marks come before "
                    "the work, use --marks-are start.",
                    format_duration(report.ran_between), format_duration(report.ran_in_jobs)));
  }
  if (report.covers_little()) {
    caveats.push_back(
        fmt::format("The loop was found from {} s to {} s. Before and after, the thread ran for {} more.",
                    at(report.span.start), at(report.span.end), format_duration(report.ran_outside)));
  }
  if (report.loop.mixed_marks)
    caveats.emplace_back("Marks of different names cut these jobs. To keep one, use --mark NAME.");
  if (pauses_matter && report.pauses > 0) {
    caveats.push_back(fmt::format("It waited over two periods for a release {}, at most for {} at {} s.",
                                  format_quantity(report.pauses, "time"),
                                  format_duration(report.longest_pause.length()),
                                  at(report.longest_pause.start)));
  }
  return caveats;
}

Columns<NumberedJob> job_columns(const TraceOutline& trace) {
  using Row = NumberedJob;
  const Sight& sees = trace.info.sees;
  const auto time_in = [](State state, bool seen) {
    return [=](const Row& row) { return seen ? Value(Duration{row.job.times.in(state)}) : Unseen{}; };
  };
  return {
      {{"number", "JOB"}, [](const Row& row) { return Id{row.number}; }},
      {{"release_ns"},
       [](const Row& row) { return row.job.release_seen ? Value(Instant{row.job.release}) : Unseen{}; }},
      {{.heading = sees.wakeups ? "RELEASE" : ""}, [](const Row& row) { return Instant{row.job.release}; }},
      {{.key = "start_ns", .heading = "START", .spare = sees.wakeups ? 6 : 0},
       [](const Row& row) { return Instant{row.job.start}; }},
      {{.key = "end_ns", .heading = "END", .spare = 5}, [](const Row& row) { return Instant{row.job.end}; }},
      {{"response_ns", "RESPONSE"}, [](const Row& row) { return Duration{row.job.response()}; }},
      {{"running_ns", "RUNNING"}, time_in(State::running, sees.switches)},
      {{"queued_ns", "QUEUED"},
       time_in(State::queued, sees.wakeups || (sees.switches && !sees.lacks_reasons))},
      {{.key = "sleeping_ns", .heading = sees.wakeups ? "SLEEPING" : "", .spare = 2, .only_if_used = true},
       time_in(State::sleeping, sees.wakeups && !sees.lacks_reasons)},
      {{.key = "blocked_ns", .heading = sees.wakeups ? "BLOCKED" : "", .spare = 2, .only_if_used = true},
       time_in(State::blocked, sees.wakeups && !sees.lacks_reasons)},
      {{.key = "stopped_ns", .heading = sees.wakeups ? "STOPPED" : "", .spare = 2, .only_if_used = true},
       time_in(State::stopped, sees.wakeups && !sees.lacks_reasons)},
      {{.key = "unknown_ns",
        .heading = sees.wakeups || !sees.switches ? "UNKNOWN" : "OFF CORE",
        .spare = 1,
        .only_if_used = true},
       time_in(State::unknown, true)},
      {{"missed"}, [](const Row& row) { return or_unseen<Flag>(row.job.missed()); }},
      {{.heading = "LATE BY", .spare = 3, .only_if_used = true},
       [](const Row& row) {
         return length_or_none(row.job.missed() == true ? row.job.response() - row.job.deadline : 0);
       }},
      {{"deadline_ns"}, [](const Row& row) { return length_or_none(row.job.deadline); }},
      {{"whole"}, [](const Row& row) { return Flag{row.job.whole()}; }},
      {{"estimated"}, [](const Row& row) { return Flag{row.job.estimated}; }},
  };
}

Columns<LoopReport> loop_columns(const TraceOutline& trace) {
  using Row = LoopReport;
  const Sight& sees = trace.info.sees;
  const auto if_periodic = [](const Row& row, Nanos time) {
    return row.loop.period > 0 ? Value(Duration{time}) : Unseen{};
  };
  const Columns<Row> loop{
      {{"period_ns"}, [=](const Row& row) { return if_periodic(row, row.loop.period); }},
      {{"boundaries"}, [](const Row& row) { return std::string(name_of(row.loop.boundaries)); }},
      {{"confidence"}, [](const Row& row) { return Ratio{row.loop.confidence}; }},
      {{"jitter_ns"}, [=](const Row& row) { return if_periodic(row, row.loop.jitter); }},
      {{"deadline_ns"}, [](const Row& row) { return length_or_none(row.deadline); }},
      {{"job_count"}, [](const Row& row) { return Count{row.count}; }},
      {{"misses"}, [](const Row& row) { return row.deadline > 0 ? Value(Count{row.misses}) : Unseen{}; }},
      {{"undecided"}, [](const Row& row) { return Count{row.undecided}; }},
      {{"pauses"}, [](const Row& row) { return Count{row.pauses}; }},
      {{"stalls_outside_jobs"},
       [seen = sees.switches](const Row& row) {
         return seen ? Value(Count{row.stall_count + (row.tail ? 1 : 0)}) : Unseen{};
       }},
  };
  return identity_columns<Row>("pid", "tid", "name",
                               [&trace](const Row& row) { return &trace.threads[row.loop.thread]; }) +
         loop +
         distribution({"execution_p50_ns", "execution_p99_ns", "execution_max_ns"}, &Row::execution,
                      sees.switches) +
         distribution({"response_p50_ns", "response_p99_ns", "response_max_ns"}, &Row::response, true) +
         distribution({"start_delay_p50_ns", "start_delay_p99_ns", "start_delay_max_ns"}, &Row::latency,
                      sees.wakeups);
}

}  // namespace schedwhy
