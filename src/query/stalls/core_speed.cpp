#include "query/stalls/core_speed.hpp"

namespace schedwhy {
namespace {

// A run is slower than another from this ratio down. Clocks wander by less under a steady load.
constexpr double kSlowerThanTypical = 0.85;
// Many cores reach their top clock only while the others rest, so a run is slow in itself only from here
// down.
constexpr double kSlowerThanFull = 0.6;
// Leaving idle is told of if it can have taken a tenth of what went wrong.
constexpr Nanos kShareOfIdleExits = 10;

// With 1 for full speed.
double speed_of(const RunSpeed& run) { return run.has_clock() ? run.speed() : run.capacity(); }

bool is_under_firmware(const RunSpeed& run) { return 2 * run.under_firmware > run.ran; }

// A run's speed, as a share of what it is held against.
struct SpeedContrast {
  SlowCore facts;
  double ratio = 1;
};

SpeedContrast against_typical(const RunSpeed& run, const RunSpeed& typical) {
  const bool has_clocks = run.has_clock() && typical.has_clock();
  const double of_capacity = run.capacity() / typical.capacity();
  const double ratio = has_clocks ? run.speed() / typical.speed() : of_capacity;
  const bool is_little = of_capacity <= kSlowerThanTypical;
  const bool has_slow_clock = has_clocks && (!is_little || ratio / of_capacity <= kSlowerThanTypical);
  return {{run, typical, is_little, has_slow_clock, is_under_firmware(run) && !is_under_firmware(typical)},
          ratio};
}

SpeedContrast against_full_speed(const RunSpeed& run) {
  return {{run, std::nullopt, run.capacity() <= kSlowerThanTypical, is_below_own_top(run),
           is_under_firmware(run)},
          speed_of(run)};
}

// Whether the job beside the stall was slower than the typical one too, and yet hardly longer. The speed then
// means little for this loop.
bool disproves(const RunSpeed& neighbour, const RunSpeed& typical) {
  if (neighbour.ran == 0 || neighbour.near_edge) return false;
  const double ratio = against_typical(neighbour, typical).ratio;
  const auto usual = static_cast<double>(typical.ran);
  return ratio <= kSlowerThanTypical && static_cast<double>(neighbour.ran) < (usual + usual / ratio) / 2;
}

// A stall holds its causes in up to three places.
template <class Change>
void change_cause(Stall& stall, CauseKind kind, Change change) {
  const auto single = std::ranges::find(stall.causes, kind, &Cause::kind);
  if (single != stall.causes.end()) change(*single);
  const auto summed =
      std::ranges::find(stall.summed, kind, [](const SummedCause& one) { return one.longest.kind; });
  if (summed != stall.summed.end()) change(summed->longest);
  if (stall.chief.kind == kind) change(stall.chief);
}

SummedCause* own_work_of(Stall& stall) {
  const auto found = std::ranges::find(stall.summed, CauseKind::own_work,
                                       [](const SummedCause& one) { return one.longest.kind; });
  return found == stall.summed.end() ? nullptr : &*found;
}

// The work is taken to have been bound by the core's speed, so the new cause is an inference.
void split_own_work(SummedCause own, const SlowCore& facts, Nanos lost, bool is_chief, Stall& stall) {
  own.group.duration = own.longest.duration = lost;
  own.longest.kind = CauseKind::slow_core;
  own.longest.inferred = true;
  own.longest.cpu = facts.run.cpu;
  own.longest.conditions = {facts};
  change_cause(stall, CauseKind::own_work, [lost](Cause& cause) { cause.duration -= lost; });
  own_work_of(stall)->group.duration -= lost;
  if (is_chief) {
    stall.verdict = Verdict::hardware;
    stall.verdict_time = lost;
    stall.chief_group = own.group;
    stall.chief = own.longest;
  } else if (stall.verdict == Verdict::own_code) {
    stall.verdict_time -= lost;
    stall.chief_group.duration -= lost;
  }
  stall.causes.push_back(own.longest);
  stall.summed.push_back(std::move(own));
  std::ranges::stable_sort(stall.causes, std::greater(), &Cause::duration);
  std::ranges::stable_sort(stall.summed, std::greater(),
                           [](const SummedCause& one) { return one.group.duration; });
}

}  // namespace

bool is_below_own_top(const RunSpeed& run) {
  return run.has_clock() && run.frequency() <= kSlowerThanTypical * run.top_frequency();
}

std::vector<StallRequest> times_to_compare_speed(const TraceOutline& trace, const StallRequest& request,
                                                 const RunSpeed& speed) {
  if (!request.job || !request.job->typical || request.excess() == 0 || speed_of(speed) > kSlowerThanTypical)
    return {};
  const Job& typical = *request.job->typical;
  std::vector<StallRequest> times{
      {is_thread(typical.thread) ? typical.thread : request.thread, {typical.release, typical.end}}};
  const Nanos period = request.job->slow.job.period;
  if (period == 0) return times;
  for (const Nanos start : {request.range.start - period, request.range.end}) {
    if (start >= trace.range.start && start + period <= trace.range.end)
      times.push_back({request.thread, {start, start + period}});
  }
  return times;
}

void judge_core_speed(const RunSpeed& speed, std::span<const RunSpeed> others, Stall& stall) {
  const SummedCause* own = own_work_of(stall);
  if (own == nullptr || speed.ran == 0) return;
  const Nanos ran = own->longest.duration;
  const auto lost_at = [ran](double ratio) {
    return std::min(static_cast<Nanos>(static_cast<double>(ran) * (1 - ratio)), ran - 1);
  };
  const bool is_own_code = stall.verdict == Verdict::own_code;
  if (!others.empty() && others.front().ran > 0) {
    const RunSpeed& typical = others.front();
    const SpeedContrast contrast = against_typical(speed, typical);
    const Nanos extra = ran - typical.ran;
    const auto is_disproof = [&typical](const RunSpeed& neighbour) { return disproves(neighbour, typical); };
    if (contrast.ratio <= kSlowerThanTypical && extra > 0 &&
        std::ranges::none_of(others.subspan(1), is_disproof)) {
      const Nanos lost = std::min(lost_at(contrast.ratio), extra);
      return split_own_work(*own, contrast.facts, lost, is_own_code && 2 * lost >= extra, stall);
    }
  }
  const SpeedContrast contrast = against_full_speed(speed);
  if (contrast.ratio > kSlowerThanFull && !contrast.facts.by_firmware) return;
  // If all jobs are as slow, the core is to blame only for a deadline that full speed would have met.
  const Nanos lost = lost_at(contrast.ratio);
  if (stall.job && stall.is_whole_job() && stall.excess() == 0 && stall.job->slow.job.missed() == true &&
      stall.range.length() - lost <= stall.job->slow.job.deadline)
    return split_own_work(*own, contrast.facts, lost, is_own_code, stall);
  change_cause(stall, CauseKind::own_work,
               [&](Cause& cause) { cause.conditions.emplace_back(contrast.facts); });
}

void judge_deep_idle(const DeepIdle& idle, Stall& stall) {
  if (idle.wakeups == 0) return;
  const Nanos wrong = stall.excess() > 0 ? stall.excess() : stall.range.length();
  if (kShareOfIdleExits * idle.latency < wrong || stall.summed.empty()) return;
  // A core that its own timer wakes has left idle before the wake-up. The delay then shows as a longer sleep,
  // or as a run with cold caches.
  const CauseKind chief = stall.chief.kind;
  const bool bears_on_chief = chief == CauseKind::own_work || chief == CauseKind::slow_core ||
                              chief == CauseKind::timer || chief == CauseKind::other_work;
  change_cause(stall, bears_on_chief ? chief : CauseKind::wakeup_delay,
               [&idle](Cause& cause) { cause.conditions.emplace_back(idle); });
}

}  // namespace schedwhy
