#include "analysis/long_wait.hpp"

#include <fmt/core.h>

#include "analysis/culprits.hpp"
#include "analysis/thread_fields.hpp"
#include "event/names.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

// A fifth of a wait is enough to be worth a mention.
bool notable(Nanos part, const Wait& wait) { return part * 5 >= wait.range.length(); }

// Priorities are named only when they differ, since only then do they explain anything.
std::string priority_if_other(Priority priority, Priority other) {
  return priority.level != other.level && other.level != Priority::kUnknown ? describe(priority) : "";
}

std::string describe_holders(const TraceOutline& trace, const Wait& wait,
                             const std::vector<Culprit>& culprits) {
  std::string text;
  std::size_t named = 0;
  Nanos by_others = 0;
  std::size_t others = 0;
  for (const Culprit& culprit : culprits) {
    if (!is_thread(culprit.chief)) continue;
    if (named > 0 && (named == 2 || !notable(culprit.time, wait))) {
      by_others += culprit.time;
      others += culprit.threads;
      continue;
    }
    const std::string who =
        mention(trace, culprit, priority_if_other(trace.threads[culprit.chief].priority, wait.priority));
    text += named++ == 0 ? fmt::format(" {} ran for {} of that", who, format_duration(culprit.time))
                         : fmt::format(", {} for {}", who, format_duration(culprit.time));
  }
  if (notable(by_others, wait)) {
    text += fmt::format(" and {} for {}", format_quantity(static_cast<std::int64_t>(others), "other thread"),
                        format_duration(by_others));
  }
  return text;
}

std::string describe_idle_core(const TraceOutline& trace, const Wait& wait, const Occupancy& during) {
  const ThreadInfo& victim = trace.threads[wait.thread];
  // A core that the thread could have used says more than one that it could not.
  std::optional<CpuId> best;
  const auto rank = [&](CpuId cpu) {
    return std::pair(victim.affinity.contains(cpu), during.core(cpu).idle);
  };
  for (CpuId cpu = 0; cpu < trace.info.cpu_slots; ++cpu) {
    const Occupancy::Core& core = during.core(cpu);
    if (notable(static_cast<Nanos>(core.waited_for), wait) || core.idle * 2 < wait.range.length()) continue;
    if (!best || rank(cpu) > rank(*best)) best = cpu;
  }
  if (!best) return {};
  std::string text =
      fmt::format(", while core {} was idle for {}", *best, format_duration(during.core(*best).idle));
  if (!victim.affinity.empty() && !victim.affinity.contains(*best)) {
    text += fmt::format(" but outside {}'s affinity (last seen as {})", display_name(victim),
                        victim.affinity.to_string());
  }
  return text;
}

// The load balancer often ends a long wait by moving the thread, so its last core says little.
CpuId core_waited_for(const TraceOutline& trace, const Wait& wait, const Occupancy& during) {
  CpuId longest = wait.cpu;
  for (CpuId cpu = 0; cpu < trace.info.cpu_slots; ++cpu) {
    if (during.core(cpu).waited_for > during.core(longest).waited_for) longest = cpu;
  }
  return longest;
}

}  // namespace

Finding describe_wait(const TraceOutline& trace, const Wait& wait, const Occupancy& during) {
  std::vector<Culprit> culprits = rank_culprits(trace, during);
  // On a source that shows only the targets, they are a small and misleading part of the answer.
  std::erase_if(culprits, [&](const Culprit& culprit) {
    return !trace.info.sees.other_threads && !notable(culprit.time, wait);
  });
  const auto chief =
      std::ranges::find_if(culprits, [](const Culprit& culprit) { return is_thread(culprit.chief); });
  const bool one_chief = chief != culprits.end() && chief->threads == 1;
  const std::string own_priority =
      one_chief ? priority_if_other(wait.priority, trace.threads[chief->chief].priority) : "";

  const CpuId cpu = core_waited_for(trace, wait, during);
  std::string text =
      fmt::format("{} waited {}{} for core {} at {} s{}.", mention(trace.threads[wait.thread], own_priority),
                  wait.ended ? "" : "at least ", format_duration(wait.range.length()), cpu,
                  format_seconds(wait.range.start - trace.range.start, 3),
                  cpu == wait.cpu ? "" : fmt::format(", and was then moved to core {}", wait.cpu));
  if (chief != culprits.end() &&
      notable(wait.range.length() - during.in_way(kIdle) - during.in_way(kUnseen), wait)) {
    text += describe_holders(trace, wait, culprits) + describe_idle_core(trace, wait, during) + ".";
  }
  if (notable(during.in_way(kIdle), wait)) {
    text += fmt::format(
        " The core was idle for {} of that, which points to a CPU quota, a paused virtual core or a slow "
        "wake-up from idle.",
        format_duration(during.in_way(kIdle)));
  }
  if (notable(during.in_way(kUnseen), wait)) {
    text += fmt::format(" The trace does not show who had the core for {} of that.",
                        format_duration(during.in_way(kUnseen)));
  }
  return {"long_wait", text, wait.thread, wait.range};
}

}  // namespace schedwhy
