#include "tui/watch/explanation.hpp"

#include <fmt/core.h>

#include "analysis/explain/explain.hpp"
#include "analysis/thread_fields.hpp"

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
  constexpr int kCauseIndent = 11;
  StallText words{chief_cause(trace, stall), {{}, {stall.headline}, {stall.verdict_text, kBold}, {}}};
  const std::vector<std::string> lines = stall_lines(stall);
  for (const std::string& indented : std::span(lines).subspan(2)) {
    const std::string line = indented.substr(2);
    const bool advice = line.starts_with("Try: ");
    if (advice || line == stall.comparison) {
      words.text.insert(words.text.end(),
                        {{}, {line, advice ? Style{Colour::green} : Style{}, advice ? 5 : 0}});
    } else {
      const bool condition = line.starts_with(std::string(kCauseIndent, ' '));
      words.text.push_back({line, condition ? Style{Colour::yellow} : Style{}, kCauseIndent});
    }
  }
  return words;
}

}  // namespace schedwhy::tui
