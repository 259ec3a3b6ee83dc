#include "report/findings/worst_stall.hpp"

#include <fmt/format.h>

#include "event/names.hpp"
#include "query/findings/severity.hpp"
#include "query/findings/shortlist.hpp"
#include "render/figures.hpp"
#include "report/mention.hpp"
#include "report/stalls/cause_text.hpp"
#include "report/stalls/condition_text.hpp"
#include "report/stalls/stall_text.hpp"

namespace schedwhy {
namespace {

constexpr std::size_t kMostNamedRivals = 2;

// A fifth of a stall is enough to be worth a mention.
constexpr Nanos kMentionedShare = 5;

bool is_large_part(Nanos part, const Stall& stall) { return part >= stall.range.length() / kMentionedShare; }

// Priorities are named only when they differ, since only then do they explain anything.
std::string priority_if_other(Priority priority, Priority other) {
  return priority.level != other.level && other.level != Priority::kUnknown ? describe(priority) : "";
}

std::string length_of(const Stall& stall) {
  return (stall.ended ? "" : "at least ") + format_duration(stall.range.length());
}

std::string describe_conditions(const TraceOutline& trace, const Stall& stall, const Cause& cause) {
  std::string text;
  for (const Condition& condition : cause.conditions) text += " " + condition_text(trace, stall, condition);
  return text;
}

// `chief` is the longest cause in which another thread had the core.
std::string describe_rivals(const TraceOutline& trace, const Stall& stall, const Cause& chief) {
  std::string text;
  std::size_t named = 0;
  Culprit others;
  for (const ThreadGroup& rival : stall.rivals) {
    if (named > 0 && (named == kMostNamedRivals || !is_large_part(rival.time, stall))) {
      others.time += rival.time;
      others.threads += rival.threads;
      continue;
    }
    const Priority priority =
        rival.chief == chief.by ? chief.by_priority : trace.threads[rival.chief].priority;
    const std::string who = mention(trace, rival,
                                    origin_beside(trace.threads[rival.chief], trace.threads[stall.thread],
                                                  priority_if_other(priority, chief.priority)));
    text += named++ == 0 ? fmt::format(" {} ran for {} of that", who, format_duration(rival.time))
                         : fmt::format(", {} for {}", who, format_duration(rival.time));
  }
  if (is_large_part(others.time, stall)) {
    text += fmt::format(" and {} for {}",
                        format_quantity(static_cast<std::int64_t>(others.threads), "other thread"),
                        format_duration(others.time));
  }
  return text + "." + describe_conditions(trace, stall, chief);
}

std::string describe_part(const TraceOutline& trace, const Stall& stall, const CauseGroup& group,
                          const Cause& longest) {
  return fmt::format(" For {} of that, {}", format_duration(group.duration),
                     summed_cause_text(trace, stall, group, longest));
}

std::string describe_wait_for_core(const TraceOutline& trace, const Stall& stall, CpuId last_cpu) {
  Nanos taken = 0;
  for (const Culprit& rival : stall.rivals) taken += rival.time;
  const auto first = std::ranges::find_if(stall.causes, &Cause::took_own_core);
  const Cause* chief = is_large_part(taken, stall) && first != stall.causes.end() ? &*first : nullptr;
  // The load balancer often ends a long wait by moving the thread, so its last core says little.
  const CpuId cpu = stall.causes.empty() ? last_cpu : stall.causes.front().cpu.value_or(last_cpu);
  std::string text =
      fmt::format("{} waited {} for core {} at {}{}.",
                  mention(trace.threads[stall.thread],
                          chief != nullptr ? priority_if_other(chief->priority, chief->by_priority) : ""),
                  length_of(stall), cpu, moment_text(trace, stall.range.start),
                  cpu == last_cpu ? "" : fmt::format(", and was then moved to core {}", last_cpu));
  if (chief != nullptr) text += describe_rivals(trace, stall, *chief);
  for (const auto& [group, cause] : stall.summed) {
    if (!cause.took_own_core() && is_large_part(group.duration, stall))
      text += describe_part(trace, stall, group, cause) +
              (cause.kind == CauseKind::wakeup_delay ? describe_conditions(trace, stall, cause) : "");
  }
  return text;
}

// The chief group if it is at least half of what speaks for the verdict, and otherwise the verdict.
std::string describe_gist(const TraceOutline& trace, const Stall& stall) {
  const CauseGroup& group = stall.chief_group;
  if (stall.verdict == Verdict::own_code || stall.verdict == Verdict::hardware)
    return " " + verdict_text(trace, stall) + describe_conditions(trace, stall, stall.chief);
  if (stall.causes.empty() || 2 * group.duration < stall.verdict_time)
    return " " + verdict_text(trace, stall);
  const bool is_all = format_duration(group.duration) == format_duration(stall.range.length());
  return (is_all ? " " + summed_cause_text(trace, stall, group, stall.chief)
                 : describe_part(trace, stall, group, stall.chief)) +
         describe_conditions(trace, stall, stall.chief);
}

// A late loop gets the verdict, which compares it with a typical job. Where the code of both sides is known,
// the cause says more.
std::string describe_lateness(const TraceOutline& trace, const Stall& stall) {
  const auto has_code = [](const Place& place) { return !place.own_frames().empty(); };
  if (stall.verdict == Verdict::waiting && std::ranges::any_of(stall.chief.places, has_code))
    return describe_gist(trace, stall);
  return " " + verdict_text(trace, stall) + describe_conditions(trace, stall, stall.chief);
}

std::string describe_other_wait(const TraceOutline& trace, const Stall& stall, State state) {
  const char* what = state == State::blocked   ? "was blocked"
                     : state == State::running ? "was slowed down on its core"
                                               : "was held up";
  return fmt::format("{} {} for {} at {}.{}", mention(trace.threads[stall.thread]), what, length_of(stall),
                     moment_text(trace, stall.range.start), describe_gist(trace, stall));
}

std::string describe_slow_job(const TraceOutline& trace, const Stall& stall, const JobContext& job,
                              const LoopFigures& loop) {
  const std::string usual =
      job.typical ? ", against a typical " + format_duration(job.typical->response()) : "";
  return fmt::format("{} took {} for its {}job {} at {}{}.{}", mention(trace.threads[stall.thread]),
                     length_of(stall), loop.inferred ? "inferred " : "", job.slow.number,
                     moment_text(trace, stall.range.start), usual, describe_gist(trace, stall));
}

// Programs wait for most things through one or two functions of their own, so it takes more callers to tell
// what such a wait was for.
std::string describe_callers(const Stall& stall) {
  constexpr std::size_t kInSentence = 2, kMostCallers = 6;
  const Place* place = stall.chief.place_of(stall.thread);
  if (place == nullptr || place->runs || !place->object.name.empty() ||
      place->object.kind == ObjectKind::timer)
    return {};
  std::vector<std::string_view> names;
  for (const StackFrame* frame : place->own_frames()) {
    if (frame->named && names.size() < kMostCallers) names.push_back(frame->function);
  }
  return names.size() > kInSentence + 1 ? fmt::format(" It was in {}.", fmt::join(names, " < ")) : "";
}

std::string describe_silence(const TraceOutline& trace, const Stall& stall, const FreezeEvidence& freeze) {
  return fmt::format("{} {} for {} at {}{}.{} A job usually takes {}.", mention(trace.threads[stall.thread]),
                     freeze.is_certain ? "froze" : "may have frozen", length_of(stall),
                     moment_text(trace, stall.range.start), freeze.is_certain ? "" : ", unless it was idle",
                     describe_gist(trace, stall) + describe_callers(stall), format_duration(stall.usual_job));
}

// How far the cause reached beyond the one stall.
std::string describe_reach(const WorstStall& found) {
  std::string text;
  if (found.times_seen > 1 && !is_late_by_own_word(found.candidate))
    text += fmt::format(" It happened {}{} times.", found.count ? "" : "at least ",
                        format_count(found.times_seen));
  if (found.victims_seen > 1)
    text += fmt::format(" It held up {} threads, for {} in all.", found.victims_seen,
                        format_duration(found.cost));
  return text;
}

std::string describe_misses(const TraceOutline& trace, const Stall& stall, const NumberedJob& slow,
                            const LoopFigures& loop) {
  const bool is_slowest = slow.number == loop.slowest_job;
  return fmt::format(
      "{} {} of {} in {} of {}. {} job {} at {}{} took {}.{}", mention(trace.threads[stall.thread]),
      loop.deadline_given ? "missed its deadline" : "overran its period", format_duration(slow.job.deadline),
      format_count(loop.misses), format_quantity(loop.jobs, loop.inferred ? "inferred job" : "job"),
      is_slowest ? "The slowest," : "Its", slow.number, moment_text(trace, slow.job.release),
      is_slowest ? "," : "", format_duration(slow.job.response()), describe_lateness(trace, stall));
}

std::string describe_freeze(const TraceOutline& trace, const Stall& stall, LoopStall::Place place) {
  using Place = LoopStall::Place;
  const char* where = place == Place::between_jobs       ? "between two jobs"
                      : place == Place::before_first_job ? "before its first job, if the loop had begun"
                                                         : "after its last job, unless the loop was over";
  return fmt::format("{} stalled {}. It ended no job for {}, from {} on.{}",
                     mention(trace.threads[stall.thread]), where, format_duration(stall.range.length()),
                     moment_text(trace, stall.range.start), describe_lateness(trace, stall));
}

FindingWording describe_worst(const TraceOutline& trace, const StallCandidate& candidate,
                              const Stall& stall) {
  if (candidate.outside_jobs) return {"Freeze", describe_freeze(trace, stall, candidate.outside_jobs->place)};
  if (candidate.job && candidate.missed_deadline())
    return {"Missed deadline", describe_misses(trace, stall, candidate.job->slow, candidate.loop)};
  if (candidate.freeze && !is_wait_for_core(candidate))
    return {"Freeze", describe_silence(trace, stall, *candidate.freeze)};
  if (candidate.job && !candidate.is_interval())
    return {"Slow job", describe_slow_job(trace, stall, *candidate.job, candidate.loop)};
  return {"Long wait", candidate.state == State::queued ? describe_wait_for_core(trace, stall, candidate.cpu)
                                                        : describe_other_wait(trace, stall, candidate.state)};
}

}  // namespace

FindingWording wording_of(const TraceOutline& trace, const WorstStall& found) {
  FindingWording wording = describe_worst(trace, found.candidate, *found.stall);
  wording.text += describe_reach(found);
  return wording;
}

}  // namespace schedwhy
