#include "cli/flight/incident_text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "cli/arguments.hpp"
#include "query/explain.hpp"
#include "query/jobs.hpp"
#include "query/stalls/explain.hpp"
#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/terminal.hpp"
#include "report/stalls/stall_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::cli {
namespace {

// The longest stall, or without one the first request.
const Trigger& main_trigger(const Incident& incident) {
  return *std::ranges::max_element(incident.triggers, {},
                                   [](const Trigger& one) { return one.stall.length(); });
}

// By the clock as it is now, which after days may differ from what it said at the start.
std::string time_of_day(Nanos time) {
  const auto seconds = static_cast<std::time_t>(std::time(nullptr) - (monotonic_now() - time) / kSecond);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T", localtime_r(&seconds, &local));
  return text.data();
}

std::string what_happened(const Trigger& trigger) {
  const std::string who = fmt::format("{} ({})", display_name(trigger.thread), trigger.thread.tid);
  const std::string length = format_duration(trigger.stall.length());
  switch (trigger.kind) {
    case Trigger::Kind::long_wait:
      return trigger.open ? fmt::format("{} has waited {} for a core, and still does", who, length)
                          : fmt::format("{} waited {} for a core", who, length);
    case Trigger::Kind::late_job:
      return fmt::format("{} took {} for {}, against a deadline of {}", who, length,
                         trigger.inferred ? "an inferred iteration" : "a frame",
                         format_duration(trigger.deadline));
    case Trigger::Kind::stalled_loop:
      return fmt::format("{} ended no frame for {}, against a deadline of {}", who, length,
                         format_duration(trigger.deadline));
    case Trigger::Kind::mark:
      return who + " asked for a trace" + (trigger.text.empty() ? "" : ": " + trigger.text);
    case Trigger::Kind::signal: return "SIGUSR1 asked for a trace";
    default: return "the recording ended";
  }
}

Result<Stall> explain_trigger(const store::TraceFile& file, const Trigger& trigger) {
  const TraceOutline& trace = file.outline();
  // A file numbers its threads afresh.
  const auto found = std::ranges::find_if(trace.threads, [&](const ThreadInfo& thread) {
    return thread.process == trigger.thread.process && thread.tid == trigger.thread.tid;
  });
  const TimeRange range = trace.range.clip(trigger.stall.start, trigger.stall.end);
  if (found == trace.threads.end() || range.length() == 0)
    return Error{"The trace does not reach back to it."};
  const auto id = static_cast<ThreadId>(found - trace.threads.begin());
  if (trigger.kind != Trigger::Kind::late_job) return explain_stall(file, {id, range});

  Selection only{std::vector<std::uint8_t>(trace.threads.size()), {}, trace.range};
  only.threads[id] = 1;
  const std::vector<LoopReport> loops =
      TRY(find_jobs(file, only, {.deadline = trigger.deadline}, {.at = range.start + range.length() / 2}));
  std::optional<JobContext> job;
  if (!loops.empty() && !loops.front().jobs.empty()) {
    const NumberedJob& slow = loops.front().jobs.back();
    if (TimeRange{slow.job.release, slow.job.end} == range) job = {slow, loops.front().typical};
  }
  return explain_stall(file, {id, range, job});
}

// Of the trigger's own stall. A request has none, so the worst in the trace stands for it.
Result<std::vector<StallLine>> explain(const Trigger& trigger, TraceKeeper::Saved saved) {
  const store::TraceFile file = TRY(store::TraceFile::open(std::move(saved.fd), saved.path));
  if (trigger.is_stall()) return stall_lines(file.outline(), TRY(explain_trigger(file, trigger)));
  if (!file.outline().info.sees.switches)
    return Error{"Its source samples totals, and sees no single stall."};
  const Selection targets = TRY(select(file.outline(), {}));
  const std::vector<Finding> findings =
      TRY(find_findings(file, TRY(summarize(file, targets)), {.with_code = true}));
  if (findings.empty() || findings.front().stall() == nullptr)
    return std::vector<StallLine>{{.text = "It holds no stall that stands out."}};
  return stall_lines(file.outline(), *findings.front().stall());
}

}  // namespace

std::string describe_trigger(const Incident& incident) {
  const Trigger& trigger = main_trigger(incident);
  return fmt::format(
      "At {}, {}{}.", time_of_day(trigger.time), what_happened(trigger),
      incident.count > 1 ? " (and " + format_quantity(incident.count - 1, "more trigger") + ")" : "");
}

void tell_incident(const Incident& incident, TraceKeeper::Saved saved, bool explains) {
  Output err(STDERR_FILENO);
  const Terminal terminal = Terminal::of(err.fd());
  const Trigger& trigger = main_trigger(incident);
  const TimeRange range = incident.window.range();
  write_paragraph(err, terminal,
                  fmt::format("{} Saved {} ({}, {}).", describe_trigger(incident), saved.path,
                              format_duration(range.length()), format_bytes(saved.bytes)),
                  Ink::bold);
  if (trigger.stall.start < range.start && trigger.is_stall())
    write_paragraph(err, terminal, "The stall began before that trace does. Raise --last or --max-size.");
  if (explains) {
    const std::string path = saved.path;
    const auto lines = explain(trigger, std::move(saved));
    if (!lines) write_paragraph(err, terminal, "It cannot be explained here. " + lines.error().message);
    if (lines) write_stall_text(err, terminal, *lines);
    write_paragraph(err, terminal,
                    "Next: schedwhy explain " + shell_quote(path) +
                        (trigger.is_stall() ? " --thread " + std::to_string(trigger.thread.tid) : ""),
                    Ink::dim);
    err.line();
  }
  (void)err.finish();  // there is nowhere left to report that
}

}  // namespace schedwhy::cli
