#include "query/stall_limit.hpp"

#include "base/overlap.hpp"
#include "query/idle/site_evidence.hpp"
#include "query/stalls/ranking.hpp"
#include "query/stalls/rules.hpp"
#include "query/stalls/search.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

// Finds the first time of a selected thread in which a stall beyond the limit could lie unseen.
class StallHidingPlaces : public Observer {
 public:
  StallHidingPlaces(const Summary& summary, Nanos limit) : summary_(summary), limit_(limit) {}

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    const bool is_sleep = was.state == State::sleeping;
    if (is_sleep && cause != nullptr && cause->kind == EventKind::waking &&
        cause->waker().kind == WakerKind::task)
      stretches_.erase(cause->waker().id);
    if (found_ || !summary_.selection.has_thread(id)) return;
    const Nanos length = summary_.selection.window.clip(was.since, end).length();
    if (is_sleep && length > limit_ && lacks_evidence(id, was))
      found_ = {UndecidedReason::Kind::sleep_without_site, id};
    const WaitRole role = is_sleep ? summary_.idle.role_of(id, was, cause) : WaitRole::unknown;
    if (role == WaitRole::idle) {
      ++idle_waits_[id];
      return void(stretches_.erase(id));
    }
    // Such waits are no freeze if they are the thread's habit, or if it is killed in one.
    if (role == WaitRole::in_job && length > limit_ && idle_waits_.contains(id))
      found_ = {UndecidedReason::Kind::unjudged_stretch, id};
    Stretch& stretch = stretches_[id];
    stretch.length += length;
    stretch.has_unknown_time |= was.state == State::unknown && length > 0;
    if (stretch.has_unknown_time && stretch.length > limit_)
      found_ = {UndecidedReason::Kind::gap_may_hide_wait, id};
  }

  // A thread's way to its exit is no freeze, but a server that hangs until it is killed looks the same.
  void on_lifetime(ThreadId id, Nanos /*born*/, Nanos end) {
    const auto stretch = stretches_.extract(id);
    const auto idle_waits = idle_waits_.extract(id);
    if (!found_ && end < summary_.trace->range.end && stretch && stretch.mapped().length > limit_ &&
        idle_waits && idle_waits.mapped() > kFewestLikeJobs)
      found_ = {UndecidedReason::Kind::unjudged_stretch, id};
  }

  const std::optional<UndecidedReason>& found() const { return found_; }

 private:
  // The time since a thread was last idle or woke another. Unknown time in it breaks off a freeze.
  struct Stretch {
    Nanos length = 0;
    bool has_unknown_time = false;
  };

  bool lacks_evidence(ThreadId id, const ThreadState& was) const {
    return was.site == kNoSite && role_by_call(was.call) == WaitRole::unknown &&
           !summary_.trace->threads[id].kernel && !summary_.tally->sleeps().has_whole_frames(id);
  }

  const Summary& summary_;
  Nanos limit_;
  std::unordered_map<ThreadId, Stretch> stretches_;
  std::unordered_map<ThreadId, std::int64_t> idle_waits_;
  std::optional<UndecidedReason> found_;
};

bool may_have_been_idle(const StallCandidate& stall) { return stall.freeze && !stall.freeze->is_certain; }

// In the ranking, a wait or a job may stand for a freeze that is longer. A limit is about all of the freeze.
Result<std::vector<StallCandidate>> with_whole_freezes(const store::TraceFile& file, const Summary& summary,
                                                       std::vector<StallCandidate> ranked) {
  const auto is_part = [](const StallCandidate& one) { return one.freeze && (one.job || one.is_interval()); };
  if (std::ranges::none_of(ranked, is_part)) return ranked;
  FreezeFinder finder(file.outline(), summary.selection, summary.idle, kCandidatesForFindings,
                      summary.selection.window);
  TRY(replay(file, chunks_from(file, 0), finder));
  std::unordered_multimap<ThreadId, TimeRange> parts;
  for (const StallCandidate& one : ranked) {
    if (is_part(one)) parts.emplace(one.thread, one.range);
  }
  for (const StallCandidate& freeze : finder.candidates(kCandidatesForFindings)) {
    const auto [first, last] = parts.equal_range(freeze.thread);
    const auto is_less = [&freeze](const auto& part) {
      return overlap(part.second, freeze.range) > 0 && part.second.length() < freeze.range.length();
    };
    if (std::any_of(first, last, is_less)) ranked.push_back(freeze);
  }
  sort_by_rank(ranked);
  return ranked;
}

// The finding that tells of the breach: one of the list that `summary` shows, or else one about `longest`
// alone.
Result<std::optional<Finding>> finding_beyond(const store::TraceFile& file, const Summary& summary,
                                              std::span<const StallCandidate> ranked, StallCandidate longest,
                                              Nanos limit) {
  std::vector<WorstStall> found = TRY(WorstStall::find(file, summary, {ranked, true, true}));
  std::erase_if(found, [&](const WorstStall& one) {
    return one.candidate.range.length() <= limit || may_have_been_idle(one.candidate) ||
           std::ranges::count(one.victims, longest.thread, &Victim::thread) == 0;
  });
  longest.rank = StallRank::stall;
  if (found.empty()) found = TRY(WorstStall::find(file, summary, {{&longest, 1}, false, true}));
  const auto worst =
      std::ranges::max_element(found, {}, [](const WorstStall& one) { return one.candidate.range.length(); });
  return worst == found.end() ? std::optional<Finding>() : std::optional(Finding::of(*worst));
}

}  // namespace

Result<LimitResult> check_stalls(const store::TraceFile& file, const Summary& summary, Nanos limit,
                                 const JobOptions& jobs) {
  using Why = UndecidedReason::Kind;
  const std::vector<StallCandidate> ranked =
      TRY(search_for_stalls(file, summary, {jobs, kCandidatesForFindings}));
  const std::vector<StallCandidate> stalls = TRY(with_whole_freezes(file, summary, ranked));
  // Unknown time in an inferred job may hold the wait for a release, so it must not be what breaks the limit.
  const auto breaks_by_gap = [limit](const StallCandidate& one) {
    return one.rank == StallRank::stall && one.loop.inferred && one.request().is_whole_job() &&
           one.range.length() > limit &&
           one.range.length() - one.job->slow.job.times.in(State::unknown) <= limit;
  };
  const auto longest = std::ranges::find_if(stalls, [&](const StallCandidate& one) {
    return one.rank == StallRank::stall && !may_have_been_idle(one) && !breaks_by_gap(one);
  });
  LimitResult result{LimitKind::stall, LimitResult::Outcome::passed, MeasuredStall{{}, 0, limit}, {}, 0};
  if (longest != stalls.end()) {
    result.measured = MeasuredStall{longest->thread, longest->range.length(), limit};
    result.thread = longest->thread;
    result.value = longest->range.length();
  }
  const auto doubtful = std::ranges::find_if(stalls, [limit](const StallCandidate& one) {
    return may_have_been_idle(one) && one.range.length() > limit;
  });

  if (result.value > limit) {
    result.outcome = LimitResult::Outcome::broken;
    result.finding = TRY(finding_beyond(file, summary, ranked, *longest, limit));
  } else if (!summary.trace->info.sees.wakeups) {
    result.reason = {Why::source_lacks_wakeups};
  } else if (doubtful != stalls.end()) {
    result.reason = {Why::doubtful_freeze, doubtful->thread};
    result.finding = TRY(finding_beyond(file, summary, {}, *doubtful, limit));
  } else if (const auto unsure = std::ranges::find_if(stalls, breaks_by_gap); unsure != stalls.end()) {
    result.reason = {Why::gap_may_hide_wait, unsure->thread};
  } else if (limit < kShortestFreeze) {
    result.reason = {Why::limit_below_freezes};
  } else {
    StallHidingPlaces places(summary, limit);
    TRY(replay(file, chunks_from(file, 0), places));
    result.reason = places.found();
  }
  if (result.reason) result.outcome = LimitResult::Outcome::undecided;
  if (result.finding) result.stall = *result.finding->stall();
  return result;
}

}  // namespace schedwhy
