#include "cli/flight/incident_text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "analysis/thread_fields.hpp"
#include "cli/arguments.hpp"
#include "pipeline/summarize.hpp"
#include "render/figures.hpp"
#include "render/terminal.hpp"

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
    case Trigger::Kind::late_job: return fmt::format("{} took {} for one iteration", who, length);
    case Trigger::Kind::mark:
      return who + " asked for a trace" + (trigger.text.empty() ? "" : ": " + trigger.text);
    case Trigger::Kind::signal: return "SIGUSR1 asked for a trace";
    default: return "the recording ended";
  }
}

Result<> explain(Output& out, const Trigger& trigger, TraceShelf::Saved saved) {
  const store::TraceFile file = TRY(store::TraceFile::open(std::move(saved.fd), saved.path));
  Filter filter;
  if (trigger.is_stall()) filter.threads = {std::to_string(trigger.thread.tid)};
  const Summary summary = TRY(summarize(file, TRY(select(file.outline(), filter)), {.workers = 1}));
  for (const Finding& finding : summary.findings) write_paragraph(out, Terminal::of(out.fd()), finding.text);
  return Ok{};
}

}  // namespace

std::string describe_trigger(const Incident& incident) {
  const Trigger& trigger = main_trigger(incident);
  return fmt::format(
      "At {}, {}{}.", time_of_day(trigger.time), what_happened(trigger),
      incident.count > 1 ? " (and " + format_quantity(incident.count - 1, "more trigger") + ")" : "");
}

void tell_incident(const Incident& incident, TraceShelf::Saved saved, bool explains) {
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
    if (const Result<> explained = explain(err, trigger, std::move(saved)); !explained)
      write_paragraph(err, terminal, "It cannot be explained here. " + explained.error().message);
    write_paragraph(err, terminal, "Next: schedwhy explain " + shell_quote(path), Ink::dim);
    err.line();
  }
  (void)err.finish();  // there is nowhere left to report that
}

}  // namespace schedwhy::cli
