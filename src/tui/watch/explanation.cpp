#include "tui/watch/explanation.hpp"

#include <fmt/core.h>

#include "report/stalls/stall_text.hpp"
#include "report/thread_fields.hpp"

namespace schedwhy::tui {
namespace {

std::string brief(const TraceOutline& trace, const Cause& cause) {
  if (cause.via_cut && cause.via.empty() && !cause.by) return "waited for other threads";
  const std::string by = cause.by ? label(trace.threads, *cause.by) : "something unseen";
  const std::string core = cause.cpu ? fmt::format("core {}", *cause.cpu) : "its core";
  switch (cause.kind) {
    case CauseKind::own_work: return "its own work";
    case CauseKind::other_work: return "waited for " + by;
    case CauseKind::core_taken: return by + " had " + core;
    case CauseKind::throttled: return cause.cgroup.empty() ? "throttled" : "CPU quota of " + cause.cgroup;
    case CauseKind::interrupt: return "interrupts";
    case CauseKind::io: return "I/O";
    case CauseKind::timer: return "a timer";
    case CauseKind::network: return "the network";
    case CauseKind::wakeup_delay: return core + " was slow to wake";
    case CauseKind::steal: return "the hypervisor had " + core;
    default: return "not seen";
  }
}

std::string chief_cause(const TraceOutline& trace, const Stall& stall) {
  if (stall.causes.empty()) return "not seen";
  // A late iteration's ordinary work may be its longest part, and still not be why it was late.
  const bool own_code = stall.verdict == Verdict::own_code;
  const auto chief = std::ranges::find_if(
      stall.causes, [&](const Cause& one) { return (one.kind == CauseKind::own_work) == own_code; });
  const Cause& cause = chief == stall.causes.end() ? stall.causes.front() : *chief;
  std::string text = (cause.inferred ? "probably " : "") + brief(trace, cause);
  if (!cause.via.empty()) text = "via " + display_name(trace.threads[cause.via.front()]) + ": " + text;
  if (10 * cause.duration < 9 * stall.range.length())
    text += fmt::format(
        ", {:.0f}%", 100.0 * static_cast<double>(cause.duration) / static_cast<double>(stall.range.length()));
  return text;
}

}  // namespace

StallText put_in_words(const TraceOutline& trace, const Stall& stall) {
  using Role = StallLine::Role;
  constexpr int kIndent = 2;  // of all lines below the headline, which a page leaves out
  constexpr int kAdviceIndent = 5;
  StallText words{chief_cause(trace, stall),
                  {{}, {headline(trace, stall)}, {verdict_text(trace, stall), kBold}, {}}};
  for (const StallLine& line : stall_lines(trace, stall)) {
    if (line.role == Role::headline || line.role == Role::verdict) continue;
    const std::string text = line.indented().substr(kIndent);
    if (line.role == Role::advice) {
      words.text.insert(words.text.end(), {{}, {text, Style{Colour::green}, kAdviceIndent}});
    } else if (line.role == Role::comparison) {
      words.text.insert(words.text.end(), {{}, {text}});
    } else {
      words.text.push_back({text, line.role == Role::condition ? Style{Colour::yellow} : Style{},
                            static_cast<int>(line.hanging()) - kIndent});
    }
  }
  return words;
}

}  // namespace schedwhy::tui
