#include "report/mention.hpp"

#include <fmt/core.h>

#include "event/names.hpp"
#include "render/figures.hpp"

namespace schedwhy {

std::string mention(const ThreadInfo& thread, std::string_view extra) {
  if (thread.tid == 0) {
    return thread.name.empty() ? "a thread outside this container"
                               : thread.name + " (outside this container)";
  }
  return fmt::format("{} ({} {}{}{})", display_name(thread), thread.tid == thread.pid ? "pid" : "tid",
                     thread.tid, extra.empty() ? "" : ", ", extra);
}

std::string mention(const TraceOutline& trace, const Culprit& culprit, std::string_view extra) {
  const ThreadInfo& chief = trace.threads[culprit.chief];
  if (culprit.threads == 1) return mention(chief, extra);
  if (chief.tid == 0 && chief.name.empty()) return "threads outside this container";
  return fmt::format("{} ({} threads)", display_name(chief),
                     format_count(static_cast<std::int64_t>(culprit.threads)));
}

std::string seconds_into(const TraceOutline& trace, Nanos time) {
  return format_seconds(time - trace.range.start, 3);
}

std::string percent_of(Nanos part, Nanos whole) {
  return format_percent(static_cast<double>(part), static_cast<double>(whole));
}

}  // namespace schedwhy
