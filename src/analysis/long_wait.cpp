#include "analysis/long_wait.hpp"

#include <fmt/core.h>

#include "analysis/culprits.hpp"
#include "event/names.hpp"
#include "render/figures.hpp"

namespace schedwhy {
namespace {

// A fifth of a wait is enough to be worth a mention.
bool notable(Nanos part, const Stall& stall) { return part * 5 >= stall.range.length(); }

// Priorities are named only when they differ, since only then do they explain anything.
std::string priority_if_other(Priority priority, Priority other) {
  return priority.level != other.level && other.level != Priority::kUnknown ? describe(priority) : "";
}

std::string describe_holders(const TraceOutline& trace, const Stall& stall, const Cause& chief) {
  std::vector<Culprit> holders;
  for (const Cause& cause : stall.causes) {
    if (cause.kind == CauseKind::core_taken && cause.by) holders.push_back({*cause.by, 1, cause.duration});
  }
  std::string text;
  std::size_t named = 0;
  Culprit others;
  for (const Culprit& culprit : group_by_name(trace, holders)) {
    if (named > 0 && (named == 2 || !notable(culprit.time, stall))) {
      others.time += culprit.time;
      others.threads += culprit.threads;
      continue;
    }
    const Priority priority =
        culprit.chief == chief.by ? chief.by_priority : trace.threads[culprit.chief].priority;
    const std::string who = mention(trace, culprit, priority_if_other(priority, chief.priority));
    text += named++ == 0 ? fmt::format(" {} ran for {} of that", who, format_duration(culprit.time))
                         : fmt::format(", {} for {}", who, format_duration(culprit.time));
  }
  if (notable(others.time, stall)) {
    text += fmt::format(" and {} for {}",
                        format_quantity(static_cast<std::int64_t>(others.threads), "other thread"),
                        format_duration(others.time));
  }
  text += ".";
  for (const Condition& condition : chief.conditions) text += " " + condition.text;
  return text;
}

}  // namespace

Finding describe_wait(const TraceOutline& trace, const Wait& wait, const Stall& stall) {
  const auto taken_by_thread = [](const Cause& cause) {
    return cause.kind == CauseKind::core_taken && cause.by;
  };
  Nanos taken = 0;
  for (const Cause& cause : stall.causes) taken += taken_by_thread(cause) ? cause.duration : 0;
  const Cause* chief =
      notable(taken, stall) ? &*std::ranges::find_if(stall.causes, taken_by_thread) : nullptr;
  // The load balancer often ends a long wait by moving the thread, so its last core says little.
  const CpuId cpu = stall.causes.front().cpu.value_or(wait.cpu);
  std::string text =
      fmt::format("{} waited {}{} for core {} at {} s{}.",
                  mention(trace.threads[wait.thread],
                          chief != nullptr ? priority_if_other(chief->priority, chief->by_priority) : ""),
                  wait.ended ? "" : "at least ", format_duration(wait.range.length()), cpu,
                  format_seconds(wait.range.start - trace.range.start, 3),
                  cpu == wait.cpu ? "" : fmt::format(", and was then moved to core {}", wait.cpu));
  if (chief != nullptr) text += describe_holders(trace, stall, *chief);
  for (const Cause& cause : stall.causes) {
    if (!taken_by_thread(cause) && notable(cause.duration, stall))
      text += fmt::format(" For {} of that, {}", format_duration(cause.duration), cause.text);
  }
  return {"long_wait", text, wait.thread, wait.range};
}

Finding describe_misses(const TraceOutline& trace, const LoopReport& report, const Stall& slowest) {
  return {"missed_deadline",
          fmt::format("{} overran its period of {} in {} of {}. The slowest, job {} at {} s, took {}. {}",
                      mention(trace.threads[slowest.thread]), format_duration(report.loop.period),
                      format_count(report.misses), format_quantity(report.count, "job"),
                      report.worst.front().number, format_seconds(slowest.range.start - trace.range.start, 3),
                      format_duration(slowest.range.length()), slowest.verdict_text),
          slowest.thread, slowest.range};
}

Finding describe_freeze(const TraceOutline& trace, const LoopStall& freeze, const Stall& stall) {
  using Place = LoopStall::Place;
  const char* where = freeze.place == Place::between_jobs ? "between two jobs"
                      : freeze.place == Place::before_first_job
                          ? "before its first job, if the loop had begun"
                          : "after its last job, unless the loop was over";
  return {"freeze",
          fmt::format("{} stalled {}. It ended no job for {}, from {} s on. {}",
                      mention(trace.threads[freeze.thread]), where, format_duration(freeze.range.length()),
                      format_seconds(freeze.range.start - trace.range.start, 3), stall.verdict_text),
          freeze.thread, freeze.range};
}

}  // namespace schedwhy
