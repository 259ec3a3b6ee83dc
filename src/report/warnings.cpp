#include "report/warnings.hpp"

#include <fmt/core.h>

#include "render/figures.hpp"
#include "report/mention.hpp"
#include "report/recording_advice.hpp"

namespace schedwhy {

std::string warning_text(const TraceOutline& trace, const Warning& warning) {
  using Kind = Warning::Kind;
  switch (warning.kind) {
    case Kind::damaged:
      if (warning.range.length() == 0)
        return "the file has damaged bytes, but none of the recorded time is lost.";
      return fmt::format("the file is damaged from {} s to {} s. That time is unknown; the rest is sound.",
                         seconds_into(trace, warning.range.start), seconds_into(trace, warning.range.end));
    case Kind::more_damage: return fmt::format("it is damaged in {} places in all.", warning.count);
    case Kind::from_source: break;
    case Kind::cut_short:
      return fmt::format("the trace was cut short, or is still being recorded. It holds the first {}.",
                         format_duration(warning.range.length()));
    case Kind::lost_marks:
      return fmt::format("the recording lost {}. events --kind marks_lost shows where.",
                         format_quantity(warning.count, "marker"));
    case Kind::lost_samples:
      return fmt::format("the recording lost {}.", format_quantity(warning.count, "stack"));
    case Kind::lost_events:
      return fmt::format("the recording lost {}{}. timeline --states shows where.",
                         warning.at_least ? "at least " : "", format_quantity(warning.count, "event"));
  }
  return warning.text;
}

std::vector<std::string> warning_texts(const TraceOutline& trace) {
  std::vector<std::string> texts;
  for (const Warning& warning : find_warnings(trace)) texts.push_back(warning_text(trace, warning));
  return texts;
}

std::string live_warning_text(const TraceOutline& trace, const Warning& warning) {
  if (warning.kind == Warning::Kind::lost_marks)
    return format_quantity(warning.count, "marker") + " lost in all.";
  if (warning.kind != Warning::Kind::lost_events) return warning_text(trace, warning);
  return fmt::format("{}{} lost in all. Raise --buffer-size.", warning.at_least ? "at least " : "",
                     format_quantity(warning.count, "event"));
}

std::vector<std::string> live_warning_texts(const TraceOutline& trace) {
  std::vector<std::string> texts;
  for (const Warning& warning : find_warnings(trace)) {
    if (warning.kind == Warning::Kind::lost_marks || warning.kind == Warning::Kind::lost_events)
      texts.push_back(live_warning_text(trace, warning));
  }
  return texts;
}

std::string describe_losses(const TraceOutline& trace) {
  const std::optional<std::int64_t> lost = lost_events_of(trace);
  if (!lost) return "losses unknown";
  if (*lost == 0) return "none lost";
  return (trace.counts.uncounted_losses > 0 ? "at least " : "") + format_quantity(*lost, "event") + " lost";
}

std::string describe_blind_spots(const TraceInfo& info) {
  if (!info.sees.switches) {
    return "The totals are the kernel's, sampled from /proc. Cores are those seen at each sample. Of "
           "what a thread does between its last sample and its exit, only the running time is known, "
           "from its process's clock: it is shared out among the threads that ended, or shown as "
           "[unsampled threads].";
  }
  if (info.sees.lacks_reasons)
    return "The file does not say why a thread left its core, so that time is off core.";
  if (!info.sees.wakeups && info.imported) {
    return "The file has no wake-ups: queued counts waits after a preemption, and the time after a voluntary "
           "switch is off core. " +
           advise_full_recording(info);
  }
  if (!info.sees.wakeups) {
    return "The " + info.source +
           " source sees no wake-ups: queued counts waits after a preemption, and the time after a "
           "voluntary switch is off core.";
  }
  return {};
}

std::vector<std::string> brief_blind_spots(const TraceInfo& info) {
  if (info.sees.lacks_reasons) return {describe_blind_spots(info), advise_full_recording(info)};
  if (info.sees.wakeups) return {};
  if (info.imported)
    return {"The file has no wake-ups, so only the waits after a preemption show.",
            advise_full_recording(info)};
  if (!info.sees.switches)
    return {info.source + " only samples totals: no core lanes, no single waits. sudo sees it all."};
  return {info.source + " sees no wake-ups and no other programs, only preemptions. sudo sees all."};
}

std::string describe_inferred_wakers(const TraceInfo& info) {
  if (!info.sees.guesses_wakers) return {};
  return "Wakers are inferred from who was on the core, and may be bystanders of an interrupt. Record "
         "sched_waking and the irq events to be sure.";
}

}  // namespace schedwhy
