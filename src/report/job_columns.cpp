#include "report/job_columns.hpp"

#include <fmt/core.h>

#include "event/process_names.hpp"
#include "query/summary.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

Value length_or_none(Nanos length) { return length > 0 ? Value(Duration{length}) : NotApplicable{}; }

Columns<LoopReport> distribution(std::array<std::string_view, 3> keys, Histogram LoopReport::* histogram,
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

}  // namespace

std::string_view name_of(Boundaries boundaries) {
  return std::array{"marker", "function", "syscall", "inferred",
                    "idle"}[static_cast<std::size_t>(boundaries)];
}

Columns<NumberedJob> job_columns(const TraceOutline& trace) {
  using Row = NumberedJob;
  const Sight& sees = trace.info.sees;
  const bool wait_states = sees_wait_states(sees);
  const auto time_in = [](State state, bool seen) {
    return [=](const Row& row) { return seen ? Value(Duration{row.job.times.in(state)}) : Unseen{}; };
  };
  const auto faults = [](std::uint32_t PageFaults::* kind) {
    return [=](const Row& row) { return row.job.faults ? Value(Count{*row.job.faults.*kind}) : Unseen{}; };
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
      {{"queued_ns", "QUEUED"}, time_in(State::queued, sees.switches && sees_queued_time(sees))},
      {{.key = "sleeping_ns", .heading = wait_states ? "SLEEPING" : "", .spare = 2, .only_if_used = true},
       time_in(State::sleeping, wait_states)},
      {{.key = "blocked_ns", .heading = wait_states ? "BLOCKED" : "", .spare = 2, .only_if_used = true},
       time_in(State::blocked, wait_states)},
      {{.key = "stopped_ns", .heading = wait_states ? "STOPPED" : "", .spare = 2, .only_if_used = true},
       time_in(State::stopped, wait_states)},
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
      {{"period_ns"}, [](const Row& row) { return length_or_none(row.job.period); }},
      {{.key = "release_delay_ns", .heading = "FED LATE", .spare = 3, .only_if_used = true},
       [](const Row& row) { return length_or_none(row.job.release_delay); }},
      {{"feeder_tid"},
       [&trace](const Row& row) {
         if (!trace.info.sees.wakeups) return Value(Unseen{});
         return row.job.feeder != 0 ? id_or_unseen(trace.threads[row.job.feeder].tid) : NotApplicable{};
       }},
      {{"minor_faults"}, faults(&PageFaults::minor)},
      {{"major_faults"}, faults(&PageFaults::major)},
  };
}

Columns<NumberedJob> job_thread_columns(const TraceOutline& trace, bool in_text) {
  return {{{.key = "tid", .heading = in_text ? "TID" : ""},
           [&trace](const NumberedJob& row) { return id_or_unseen(trace.threads[row.job.thread].tid); }}};
}

Columns<LoopReport> loop_list_columns(const TraceOutline& trace) {
  using Row = LoopReport;
  const auto response = [](int percent) {
    return [percent](const Row& row) {
      return row.response.count() == 0 ? Unseen{}
             : percent == 100          ? Value(Duration{row.response.max()})
                                       : or_unseen<Duration>(row.response.percentile(percent));
    };
  };
  return {
      {{.heading = "THREAD", .left = true},
       [&trace](const Row& row) {
         const std::string name = display_name(trace.threads[row.loop.thread]);
         return row.pool.empty() ? name : fmt::format("{} ({} threads)", name, row.pool.size());
       }},
      {{.heading = "TID"},
       [&trace](const Row& row) {
         return row.pool.empty() ? id_or_unseen(trace.threads[row.loop.thread].tid) : NotApplicable{};
       }},
      {{.heading = "LOOP", .left = true, .only_if_used = true},
       [](const Row& row) { return text_or_none(row.shares_thread ? row.loop.name : ""); }},
      {{.heading = "JOBS BY", .left = true, .spare = 2},
       [](const Row& row) { return std::string(name_of(row.loop.boundaries)); }},
      {{.heading = "JOBS"}, [](const Row& row) { return Count{row.count}; }},
      {{.heading = "PERIOD", .only_if_used = true},
       [](const Row& row) { return length_or_none(row.loop.period); }},
      {{.heading = "P50"}, response(50)},
      {{.heading = "P99", .spare = 1}, response(99)},
      {{.heading = "WORST"}, response(100)},
      {{.heading = "MISSED", .only_if_used = true},
       [](const Row& row) { return row.deadline > 0 ? Value(Count{row.misses}) : NotApplicable{}; }},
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
      {{"loop"}, [](const Row& row) { return text_or_none(row.loop.name); }},
      {{"thread_count"},
       [](const Row& row) { return Count{std::max<std::int64_t>(std::ssize(row.pool), 1)}; }},
      {{"confidence"}, [](const Row& row) { return Ratio{row.loop.confidence}; }},
      {{"jitter_ns"}, [=](const Row& row) { return if_periodic(row, row.loop.jitter); }},
      {{"deadline_ns"}, [](const Row& row) { return length_or_none(row.deadline); }},
      {{"job_count"}, [](const Row& row) { return Count{row.count}; }},
      {{"misses"}, [](const Row& row) { return row.deadline > 0 ? Value(Count{row.misses}) : Unseen{}; }},
      {{"budget_p50"}, [](const Row& row) { return or_unseen<Ratio>(row.share_of_budget(50)); }},
      {{"budget_p99"}, [](const Row& row) { return or_unseen<Ratio>(row.share_of_budget(99)); }},
      {{"undecided"}, [](const Row& row) { return Count{row.undecided}; }},
      {{"pauses"}, [](const Row& row) { return Count{row.pauses}; }},
      {{"late_releases"},
       [seen = sees.wakeups](const Row& row) { return seen ? Value(Count{row.late_releases}) : Unseen{}; }},
      {{"stalls_outside_jobs"},
       [seen = sees.switches](const Row& row) {
         return seen ? Value(Count{row.stalls_outside_jobs()}) : Unseen{};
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
