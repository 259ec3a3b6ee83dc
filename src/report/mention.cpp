#include "report/mention.hpp"

#include <fmt/core.h>

#include "base/wall_time.hpp"
#include "event/names.hpp"
#include "event/process_names.hpp"
#include "render/figures.hpp"
#include "render/shorten_name.hpp"

namespace schedwhy {
namespace {

std::string with_comma(std::string first, std::string_view second) {
  return first.append(first.empty() || second.empty() ? "" : ", ").append(second);
}

std::string of_process(const ThreadInfo& thread) {
  return thread.title.empty() || known_name(thread) == thread.title ? "" : "of " + thread.title;
}

std::string in_container_or_unit(const ThreadInfo& thread) {
  const std::string where = container_or_unit(thread);
  return where.empty() ? "" : "in " + where;
}

// Whether another thread's name starts with the same `width` bytes.
bool has_namesake(const TraceOutline& trace, const ThreadInfo& thread, std::size_t width) {
  const std::string_view name = known_name(thread).substr(0, width);
  return thread.tid != 0 && std::ranges::any_of(trace.threads, [&](const ThreadInfo& other) {
           return other.tid != 0 && other.tid != thread.tid && known_name(other).substr(0, width) == name;
         });
}

}  // namespace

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
  // The threads of a pool share their container, but not always their unit.
  const std::string origin =
      with_comma(of_process(chief), chief.container.empty() ? "" : in_container_or_unit(chief));
  return fmt::format(
      "{} ({})", display_name(chief),
      with_comma(format_count(static_cast<std::int64_t>(culprit.threads)) + " threads", origin));
}

std::string mention(const TraceOutline& trace, const ThreadGroup& group, std::string_view extra) {
  return mention(trace, Culprit{group.named_after, group.threads, group.time}, extra);
}

std::string origin_beside(const ThreadInfo& thread, const ThreadInfo& victim, std::string_view extra) {
  if (thread.process == victim.process) return std::string(extra);
  const bool is_elsewhere = container_or_unit(thread) != container_or_unit(victim);
  return with_comma(with_comma(of_process(thread), is_elsewhere ? in_container_or_unit(thread) : ""), extra);
}

std::string mention_beside(const TraceOutline& trace, ThreadId id, ThreadId victim, std::string_view extra) {
  return mention(trace.threads[id], origin_beside(trace.threads[id], trace.threads[victim], extra));
}

std::string distinct_label(const TraceOutline& trace, const ThreadInfo& thread, std::size_t width) {
  const std::string name = printable(display_name(thread));
  // A name that is cut gives its last column to the ellipsis.
  const std::size_t shown = display_width(name) > width && width > 0 ? width - 1 : std::string::npos;
  return shorten_name(has_namesake(trace, thread, shown) ? fmt::format("{} ({})", name, thread.tid) : name,
                      width);
}

namespace {
bool tells_times_of_day = false;
}  // namespace

void tell_times_of_day() { tells_times_of_day = true; }

std::string moment_text(const TraceOutline& trace, Nanos time) {
  if (!tells_times_of_day || trace.info.wall_clock_start == 0) return seconds_into(trace, time) + " s";
  constexpr Nanos kDayLong = Nanos{23} * 3600 * kSecond;
  const Nanos wall =
      std::clamp<Nanos>(trace.info.wall_clock_start, 0, kEndOfTime) + (time - trace.range.start);
  return trace.range.length() < kDayLong ? format_time_of_day(wall) : format_timestamp(wall);
}

std::string seconds_into(const TraceOutline& trace, Nanos time) {
  return format_seconds(time - trace.range.start, 3);
}

std::string percent_of(Nanos part, Nanos whole) {
  return format_percent(static_cast<double>(part), static_cast<double>(whole));
}

}  // namespace schedwhy
