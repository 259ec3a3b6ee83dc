#include "report/incident.hpp"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "render/escape.hpp"
#include "render/figures.hpp"
#include "render/terminal.hpp"
#include "report/stalls/stall_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy {
namespace {

// This counts back from the wall clock as it is now. After days, that may have drifted from the start of the
// trace.
std::string time_of_day(Nanos time) {
  const auto seconds = static_cast<std::time_t>(std::time(nullptr) - (monotonic_now() - time) / kSecond);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T", localtime_r(&seconds, &local));
  return text.data();
}

std::string trigger_text(const Trigger& trigger) {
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
    case Trigger::Kind::freeze:
      return trigger.open ? fmt::format("{} has been frozen for {}, and still is", who, length)
                          : fmt::format("{} froze for {}", who, length);
    case Trigger::Kind::mark:
      return who + " asked for a trace" + (trigger.text.empty() ? "" : ": " + trigger.text);
    case Trigger::Kind::signal: return "SIGUSR1 asked for a trace";
    default: return "the recording ended";
  }
}

std::string_view trigger_name(Trigger::Kind kind) {
  switch (kind) {
    case Trigger::Kind::long_wait: return "long_wait";
    case Trigger::Kind::late_job: return "late_job";
    case Trigger::Kind::stalled_loop: return "stalled_loop";
    case Trigger::Kind::freeze: return "freeze";
    case Trigger::Kind::mark: return "mark";
    case Trigger::Kind::signal: return "signal";
    default: return "end";
  }
}

void write_next_command(Output& out, const Trigger& trigger, const std::string& path) {
  write_paragraph(out, Terminal::of(out.fd()),
                  "Next: schedwhy explain " + shell_quote(path) +
                      (trigger.is_stall() ? " --thread " + std::to_string(trigger.thread.tid) : ""),
                  Ink::dim);
  out.line();
}

}  // namespace

std::string describe_triggers(const TriggerGroup& group) {
  const Trigger& trigger = group.main_trigger();
  return fmt::format(
      "At {}, {}{}.", time_of_day(trigger.time), trigger_text(trigger),
      group.count > 1 ? " (and " + format_quantity(group.count - 1, "more trigger") + ")" : "");
}

std::vector<std::string> incident_variables(const TriggerGroup& group, const std::string& path) {
  const Trigger& trigger = group.main_trigger();
  const auto id = [](std::uint32_t number) { return number == 0 ? "" : std::to_string(number); };
  return {"EVENT=saved",
          "TRACE=" + path,
          "TRIGGER=" + std::string(trigger_name(trigger.kind)),
          "COUNT=" + std::to_string(group.count),
          "TIME_NS=" + std::to_string(trigger.time),
          "PID=" + id(trigger.thread.pid),
          "TID=" + id(trigger.thread.tid),
          "NAME=" + printable(trigger.thread.name),
          "DURATION_NS=" + (trigger.is_stall() ? std::to_string(trigger.stall.length()) : ""),
          trigger.open ? "AT_LEAST=true" : "AT_LEAST=",
          "TEXT=" + printable(describe_triggers(group))};
}

std::string unrun_commands_text(std::int64_t traces, std::int64_t most_at_once) {
  return fmt::format("--exec skipped {}: it runs {} at a time at most, and those did not end in time.",
                     format_quantity(traces, "trace"), most_at_once);
}

void write_incident(Output& out, const TriggerGroup& group, const std::string& path, TimeRange range,
                    std::uint64_t bytes) {
  const Terminal terminal = Terminal::of(out.fd());
  write_paragraph(out, terminal,
                  fmt::format("{} Saved {} ({}, {}).", describe_triggers(group), path,
                              format_duration(range.length()), format_bytes(bytes)),
                  Ink::bold);
  if (began_before(group.main_trigger(), range))
    write_paragraph(out, terminal, "The stall began before that trace does. Raise --last or --max-size.");
}

void write_incident_stall(Output& out, const Trigger& trigger, const std::string& path,
                          const TraceOutline& trace, const std::optional<Stall>& stall) {
  const std::vector<StallLine> lines =
      stall ? stall_lines(trace, *stall)
            : std::vector<StallLine>{{.text = "It holds no stall that stands out."}};
  write_stall_text(out, Terminal::of(out.fd()), lines);
  write_next_command(out, trigger, path);
}

void write_unexplained_incident(Output& out, const Trigger& trigger, const std::string& path,
                                const Error& why) {
  write_paragraph(out, Terminal::of(out.fd()), "It cannot be explained here. " + why.message);
  write_next_command(out, trigger, path);
}

std::string flight_start_text(Nanos kept, std::int64_t pid) {
  return fmt::format("Keeping the last {}. To save it: kill -USR1 {}", format_duration(kept), pid);
}

std::string unsaved_traces_text(std::int64_t count) {
  return format_quantity(count, "more trace was", "more traces were") +
         " not saved, for want of room or time.";
}

std::string flight_end_text(std::int64_t incidents, std::int64_t saved, Nanos length) {
  if (incidents > 0)
    return fmt::format("Saved {} in {}.", format_quantity(saved, "trace"), format_duration(length));
  return fmt::format("Nothing triggered in {}, so no trace was saved. --save-at-end saves one anyway.",
                     format_duration(length));
}

}  // namespace schedwhy
