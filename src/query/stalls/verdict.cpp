#include "query/stalls/verdict.hpp"

#include <cstdlib>
#include <map>

#include "query/stalls/core_speed.hpp"
#include "query/stalls/runtimes.hpp"

namespace schedwhy {
namespace {

using Sum = CauseTable::Sum;

// More causes than anyone reads, and few enough to print for a thousand stalls. Each can name 32 threads.
constexpr std::size_t kMostSingleCauses = 200;
// Beyond this many, a cause says only where the stalled thread itself was.
constexpr std::size_t kMostCausesWithPlaces = 20;
// Up to five groups are told one by one, each of a hundredth of the stall or more.
constexpr std::size_t kMostSummedCauses = 5;
constexpr Nanos kShareOfSummedCause = 100;

bool lies_in_another_thread(const Sum& sum) { return sum.link != 0 || sum.kind == CauseKind::other_work; }

Verdict verdict_of(const Sum& sum) {
  if (sum.kind == CauseKind::own_work) return Verdict::own_code;
  const State state = sum.evidence.interval.state;
  if (lies_in_another_thread(sum) || sum.kind == CauseKind::spin || sum.kind == CauseKind::deadlock ||
      sum.evidence.object != ObjectKind::unknown || (!is_runnable(state) && state != State::unknown))
    return Verdict::waiting;
  return sum.kind == CauseKind::unknown ? Verdict::unknown : Verdict::scheduler;
}

// The typical job is known only by its states, in which a spin is a run, a yield is a wait for a core, and
// time off the core may be unknown. So such waiting is compared as part of its state.
Verdict verdict_on_excess(const std::vector<Sum>& sums, VerdictTimes whole, const Job& typical) {
  VerdictTimes disguised;
  for (const Sum& sum : sums) {
    if (verdict_of(sum) != Verdict::waiting) continue;
    disguised.of(Verdict::own_code) += sum.while_running;
    disguised.of(Verdict::scheduler) += sum.while_queued;
    disguised.of(Verdict::unknown) += sum.while_unknown;
  }
  VerdictTimes excess = whole;
  for (const Verdict state : {Verdict::own_code, Verdict::scheduler, Verdict::unknown}) {
    excess.of(state) += disguised.of(state);
    excess.of(Verdict::waiting) -= disguised.of(state);
  }
  excess.subtract(VerdictTimes::from(typical.times));
  const Verdict winner = excess.longest();
  const Nanos more = excess.of(winner), waited = disguised.of(winner), plain = whole.of(winner);
  if (waited == 0 || 2 * waited < more) return winner;
  // If either part could be the excess, it is the one that is nearer to it in size.
  return 2 * plain < more || std::abs(waited - more) <= std::abs(plain - more) ? Verdict::waiting : winner;
}

void set_verdict(const std::vector<Sum>& sums, Stall& stall) {
  VerdictTimes whole;
  for (const Sum& sum : sums) whole.of(verdict_of(sum)) += sum.time;
  stall.verdict = stall.excess() > 0 ? verdict_on_excess(sums, whole, *stall.job->typical) : whole.longest();
  if (whole.of(stall.verdict) == 0) stall.verdict = verdict_of(sums.front());
  stall.verdict_time = whole.of(stall.verdict);
}

void add_throttling(const TraceInfo& info, const Sum& sum, StallAnalysis::Limit of_cgroup, Cause& cause) {
  const Priority priority = sum.evidence.interval.priority;
  if (sum.evidence.interval.detail == Detail::throttled)
    cause.throttle = sum.evidence.throttle.value_or(priority.is_real_time() ? ThrottleKind::real_time
                                                                            : ThrottleKind::quota);
  if (!priority.is_real_time()) {
    cause.cgroup = sum.evidence.cgroup;
    cause.limit = of_cgroup.runtime;
    cause.limit_period = of_cgroup.period;
  } else if (!priority.is_deadline()) {
    cause.limit = info.real_time_runtime;
    cause.limit_period = info.real_time_period;
  }
}

// A run is often cut into many pieces by preemption, so all of it counts. Any other cause goes by its longest
// piece.
SpanQuestion span_of_subject(const StallAnalysis& analysis, const Sum& sum) {
  const CauseTable::Evidence& evidence = sum.evidence;
  const TimeRange awaited =
      evidence.link == 0 ? analysis.range() : analysis.causes().links()[evidence.link].longest;
  if (sum.kind == CauseKind::own_work || sum.kind == CauseKind::other_work)
    return {evidence.subject, awaited.start, awaited.end, true};
  const bool runs = evidence.interval.state == State::running;
  const Nanos end = runs ? evidence.interval.range.end : evidence.time + sum.longest;
  return {evidence.subject, evidence.time, analysis.range().clamp(end)};
}

SpanQuestion span_of_waiter(const StallAnalysis& analysis, const CauseTable::Link& link) {
  return {analysis.causes().links()[link.parent].thread, link.longest.start, link.longest.end};
}

class CauseMaker {
 public:
  CauseMaker(const TraceOutline& trace, const StallAnalysis& analysis, const SpanNames& spans)
      : trace_(trace), analysis_(analysis), spans_(spans) {
    for (const auto& [link, waits] : analysis.conditions())
      conditions_by_link_[link] = waits.conditions(trace);
  }

  // `place` is among the sums. A cause that stands for its group gets all its places.
  Cause make(std::size_t place, bool leads_group = false) const {
    const Sum& sum = analysis_.causes().sums()[place];
    const CauseTable::Evidence& evidence = sum.evidence;
    Cause cause;
    cause.kind = sum.kind;
    cause.duration = sum.time;
    cause.via = analysis_.causes().via(sum.link);
    cause.via_cut = analysis_.causes().links()[sum.link].cut;
    cause.inferred = evidence.sampled;
    cause.subject = evidence.subject;
    cause.interval = evidence.interval;
    cause.interval.cpu = evidence.cpu;
    cause.interrupts = sum.interrupts;
    if (is_runnable(evidence.interval.state)) cause.cpu = evidence.cpu;
    if (sum.kind != CauseKind::other_work) cause.priority = evidence.interval.priority;
    if (sum.kind == CauseKind::throttled) add_throttling(trace_.info, sum, analysis_.limit(place), cause);
    if (is_thread(sum.by)) {
      cause.by = sum.by;
      cause.by_priority = evidence.by_priority;
    }
    add_places(sum, leads_group || place < kMostCausesWithPlaces, cause);
    if (sum.kind == CauseKind::core_taken) add_conditions(sum, cause);
    return cause;
  }

 private:
  std::string span_for(const SpanQuestion& question) const {
    const auto found = spans_.find(question);
    return found == spans_.end() ? "" : found->second;
  }

  Place place_of_subject(const Sum& sum) const {
    const ThreadInterval& interval = sum.evidence.interval;
    Place place = find_place(trace_, sum.sites, sum.time, interval.state == State::running);
    place.thread = sum.evidence.subject;
    place.time = sum.evidence.time;
    place.span = span_for(span_of_subject(analysis_, sum));
    if (is_thread(interval.holder)) place.peer = interval.holder;
    if (trace_.info.sees.every_site && interval.site != kNoSite && !is_runnable(interval.state) &&
        !interval.open)
      place.timed_out = interval.waker == Waker{WakerKind::timer, 0};
    return place;
  }

  // Where the thread before the link's own waited for that one.
  Place place_of_waiter(const CauseTable::Link& link) const {
    Place place = find_place(trace_, link.sites, link.time, false);
    place.thread = analysis_.causes().links()[link.parent].thread;
    place.time = link.longest.start;
    place.span = span_for(span_of_waiter(analysis_, link));
    if (!place.call.empty() && !link.inferred) place.timed_out = false;
    return place;
  }

  void add_places(const Sum& sum, bool of_all, Cause& cause) const {
    const std::vector<CauseTable::Link>& links = analysis_.causes().links();
    if (of_all || sum.evidence.link == 0) cause.places.push_back(place_of_subject(sum));
    // A thread that waited for the same lock did not hold it, so its own holder is passed on.
    const ThreadInterval& last = sum.evidence.interval;
    bool waited_too = sum.evidence.lock == CauseTable::kSameLock && last.state != State::running;
    ThreadId holder = last.holder;
    bool doubtful = false;
    for (std::size_t at = sum.evidence.link; at != 0; at = links[at].parent) {
      const CauseTable::Link& link = links[at];
      cause.inferred_link |= link.inferred || link.doubtful;
      if (!std::exchange(waited_too, link.same_lock)) {
        holder = link.thread;
        doubtful = link.doubtful;
      }
      if (link.cut || (!of_all && link.parent != 0)) continue;
      if (of_all && trace_.stacks && cause.places.back().thread == link.thread)
        cause.places.back().woke_in = frames_of_stack(*trace_.stacks, trace_.site(link.waker_site).stack);
      Place& place = cause.places.emplace_back(place_of_waiter(link));
      if (is_thread(holder) && holder != place.thread) place.peer = holder;
      place.peer_doubtful = doubtful;
    }
    std::ranges::reverse(cause.places);
    find_go_holders(cause);
  }

  void add_conditions(const Sum& sum, Cause& cause) const {
    const ThreadId stalled = analysis_.thread();
    // An inversion is a claim about who waited for whom, so every link must be certain.
    const bool is_certain = !cause.via_cut && !cause.inferred_link && !trace_.info.sees.guesses_wakers;
    if (cause.by && !cause.via.empty() && is_certain && !trace_.threads[stalled].kernel) {
      const PriorityInversion parties{{stalled, sum.evidence.stalled_priority},
                                      {cause.via.back(), cause.priority},
                                      {*cause.by, cause.by_priority}};
      if (is_inversion(parties)) cause.conditions.emplace_back(parties);
    }
    if (const auto found = conditions_by_link_.find(sum.link); found != conditions_by_link_.end())
      cause.conditions.insert(cause.conditions.end(), found->second.begin(), found->second.end());
  }

  const TraceOutline& trace_;
  const StallAnalysis& analysis_;
  const SpanNames& spans_;
  std::map<std::size_t, std::vector<Condition>> conditions_by_link_;
};

bool took_own_core(const Sum& sum) {
  return sum.kind == CauseKind::core_taken && sum.link == 0 && is_thread(sum.by);
}

// The smallest causes that involve other threads are merged into one for each kind.
void list_causes(const CauseMaker& maker, const std::vector<Sum>& sums, std::size_t chief, Stall& stall) {
  std::map<std::pair<CauseKind, bool>, Cause> small;
  for (std::size_t place = 0; place < sums.size(); ++place) {
    const Sum& sum = sums[place];
    const bool in_another = lies_in_another_thread(sum);
    if (place < kMostSingleCauses || place == chief || !(in_another || took_own_core(sum))) {
      stall.causes.push_back(maker.make(place));
      continue;
    }
    Cause& group = small[{sum.kind, in_another}];
    group.kind = sum.kind;
    group.duration += sum.time;
    group.via_cut = in_another;
    group.inferred |= sum.evidence.sampled;
    ++group.merged;
  }
  for (auto& [key, group] : small) stall.causes.push_back(std::move(group));
  if (!small.empty()) std::ranges::stable_sort(stall.causes, std::greater(), &Cause::duration);
}

void sum_causes(const CauseMaker& maker, const std::vector<Sum>& sums, const std::vector<CauseGroup>& groups,
                Stall& stall) {
  std::map<CauseKind, Nanos> smaller;
  for (const CauseGroup& group : groups) {
    if (stall.summed.empty() || (stall.summed.size() < kMostSummedCauses &&
                                 kShareOfSummedCause * group.duration >= stall.range.length())) {
      stall.summed.push_back({group, maker.make(group.longest, true)});
      continue;
    }
    ++stall.smaller.groups;
    stall.smaller.duration += group.duration;
    const CauseKind kind = sums[group.longest].kind;
    if (const Nanos time = smaller[kind] += group.duration; time > stall.smaller.chief_time) {
      stall.smaller.chief_kind = kind;
      stall.smaller.chief_time = time;
    }
  }
}

}  // namespace

VerdictTimes VerdictTimes::from(const StateTimes& times) {
  VerdictTimes split;
  split.of(Verdict::own_code) = times.in(State::running);
  split.of(Verdict::scheduler) = times.in(State::queued);
  split.of(Verdict::waiting) =
      times.in(State::sleeping) + times.in(State::blocked) + times.in(State::stopped);
  split.of(Verdict::unknown) = times.in(State::unknown);
  return split;
}

void VerdictTimes::subtract(const VerdictTimes& other) {
  for (std::size_t i = 0; i < times_.size(); ++i) times_[i] -= other.times_[i];
}

Verdict VerdictTimes::longest() const {
  return static_cast<Verdict>(std::ranges::max_element(times_) - times_.begin());
}

void ask_for_spans(const StallAnalysis& analysis, SpanNames& spans) {
  const auto ask = [&spans](const SpanQuestion& question) {
    if (question.end > question.start) spans.try_emplace(question);
  };
  const std::vector<Sum>& sums = analysis.causes().sums();
  const std::vector<CauseTable::Link>& links = analysis.causes().links();
  for (std::size_t place = 0; place < std::min(sums.size(), kMostSingleCauses); ++place) {
    const CauseTable::Evidence& evidence = sums[place].evidence;
    const bool of_all = place < kMostCausesWithPlaces;
    if ((of_all || evidence.link == 0) && evidence.interval.detail != Detail::no_evidence)
      ask(span_of_subject(analysis, sums[place]));
    for (std::size_t at = evidence.link; at != 0; at = links[at].parent) {
      if (of_all || links[at].parent == 0) ask(span_of_waiter(analysis, links[at]));
    }
  }
}

Stall judge_stall(const TraceOutline& trace, const StallRequest& request, const StallAnalysis& analysis,
                  const SpanNames& spans, std::span<const RunSpeed> other_speeds, StallCode code) {
  Stall stall;
  static_cast<StallRequest&>(stall) = request;
  // A thread can show no progress any more once the trace has ended.
  stall.ended = analysis.ended() && (request.usual_job == 0 || request.range.end < trace.range.end);
  stall.code = std::move(code);
  const std::vector<Sum>& sums = analysis.causes().sums();
  if (sums.empty()) return stall;

  set_verdict(sums, stall);
  ProgramSorter programs(trace, stall.thread);
  const auto speaks_for_verdict = [&stall](const Sum& sum) { return verdict_of(sum) == stall.verdict; };
  stall.chief_group = group_causes(trace, programs, analysis.causes(), speaks_for_verdict).front();
  const CauseMaker maker(trace, analysis, spans);
  stall.chief = maker.make(stall.chief_group.longest, true);
  list_causes(maker, sums, stall.chief_group.longest, stall);
  sum_causes(maker, sums, group_causes(trace, programs, analysis.causes(), [](const Sum&) { return true; }),
             stall);
  std::vector<Culprit> rivals;
  for (const Sum& sum : sums) {
    if (took_own_core(sum)) rivals.push_back({sum.by, 1, sum.time});
  }
  stall.rivals = programs.group(std::move(rivals));
  judge_core_speed(analysis.speed(), other_speeds, stall);
  judge_deep_idle(analysis.deep_idle(), stall);
  stall.advice = advise_on(trace, stall);
  return stall;
}

}  // namespace schedwhy
