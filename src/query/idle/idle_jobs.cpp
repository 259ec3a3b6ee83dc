#include "query/idle/idle_jobs.hpp"

#include "analysis/index/part.hpp"
#include "query/stalls/rules.hpp"
#include "replay/replay.hpp"

namespace schedwhy {
namespace {

struct SleepSummer : Observer {
  SleepTally tally;
  bool ignore_marks;
  bool notes_wakers;
  std::map<std::tuple<ThreadId, WakerKind, std::uint32_t, SiteId>, std::int64_t> wake_ups = {};

  void on_event(const Event& event, const Batch& /*batch*/) {
    if (event.kind == EventKind::mark && !ignore_marks) tally.on_mark(event.thread, event.mark_kind());
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (!SleepTally::counts(was)) return;
    tally.add(id, was, end, cause);
    if (notes_wakers && was.site != kNoSite && cause != nullptr && cause->kind == EventKind::waking)
      ++wake_ups[{id, cause->waker().kind, cause->waker().id, was.site}];
  }
  void absorb(const SleepSummer& later, Nanos /*boundary*/) {
    tally.absorb(later.tally);
    for (const auto& [key, count] : later.wake_ups) wake_ups[key] += count;
  }
};

}  // namespace

Result<IdleJobs> IdleJobs::read(const store::TraceFile& file, bool ignore_marks, std::size_t workers) {
  const TraceOutline& trace = file.outline();
  const bool notes_wakers = trace.stacks->sites.size() > 1 && !trace.info.sees.every_site;
  IdleJobs jobs;
  jobs.trace_ = &trace;
  if (!notes_wakers && !ignore_marks && has_indexed_parts(file)) {
    const Selection usual = TRY(select(trace, {}));
    jobs.waits_ = IdleWaits(trace, TRY(take_tally(file, usual, kShortestStall, workers))->sleeps());
    return jobs;
  }
  SleepSummer sleeps{{}, SleepTally(trace.range), ignore_marks, notes_wakers};
  const ChunkSpan span = chunks_from(file, 0);
  TRY(replay_in_parallel(file, span, workers == 0 ? worthwhile_workers(file, span) : workers, sleeps));
  jobs.waits_ = IdleWaits(trace, sleeps.tally);
  for (const auto& [key, count] : sleeps.wake_ups) {
    const auto& [thread, kind, id, site] = key;
    Votes& votes = jobs.by_waker_[{thread, kind, id}];
    (jobs.waits_.role_at(thread, site) == WaitRole::idle ? votes.idle : votes.other) += count;
  }
  for (const auto& [key, votes] : jobs.by_waker_)
    jobs.idle_wakers_[std::get<0>(key)] += votes.idle > votes.other ? 1 : 0;
  return jobs;
}

// A sleep that no sample met is most likely of the kind that the same waker ended in the samples.
std::optional<bool> IdleJobs::is_idle_by_waker(ThreadId id, Waker waker) const {
  const auto votes = by_waker_.find({id, waker.kind, waker.id});
  if (votes != by_waker_.end()) return votes->second.idle > votes->second.other;
  // A thread that gets all its work from one waker waits for any other inside a job.
  const auto wakers = idle_wakers_.find(id);
  return wakers != idle_wakers_.end() && wakers->second == 1 ? std::optional(false) : std::nullopt;
}

SleepRole IdleJobs::role_of(ThreadId id, const ThreadState& was, const Event* cause) const {
  // Its wake-up is missing from the trace. Most sleeps are idle.
  if (!SleepTally::counts(was))
    return waits_.of(id).has_one_job ? SleepRole::in_job : SleepRole::probably_idle;
  const IdleWaits::Judgement judgement = waits_.judge(SleepClass::of(id, was, cause));
  if (has_work(judgement.role)) return SleepRole::in_job;
  if (was.site == kNoSite && cause != nullptr && cause->kind == EventKind::waking) {
    if (const std::optional<bool> is_idle = is_idle_by_waker(id, cause->waker()))
      return *is_idle ? SleepRole::probably_idle : SleepRole::maybe_idle;
  }
  if (judgement.role == WaitRole::unknown) return SleepRole::maybe_idle;
  if (was.site == kNoSite || judgement.is_presumed) return SleepRole::probably_idle;
  return is_lock(trace_->site(was.site).object.kind) ? SleepRole::turn : SleepRole::idle;
}

JobFinder::IdleRule IdleJobs::rule() const {
  return {[this](ThreadId id, const ThreadState& was, const Event* cause) { return role_of(id, was, cause); },
          [this](ThreadId id) { return waits_.of(id).has_one_job; }};
}

}  // namespace schedwhy
