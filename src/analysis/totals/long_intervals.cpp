#include "analysis/totals/long_intervals.hpp"

#include "analysis/index/coder.hpp"

namespace schedwhy {
namespace {

// The earlier of two equals wins, so that the order of merging does not matter.
bool outlasts(TimeRange range, TimeRange other) {
  return range.length() > 0 &&
         std::pair(range.length(), other.start) > std::pair(other.length(), range.start);
}

void merge_waits(LongIntervals::Longest& ours, const LongIntervals::Longest& theirs) {
  if (outlasts(theirs.queued, ours.queued)) {
    ours.queued = theirs.queued;
    ours.queued_cpu = theirs.queued_cpu;
  }
  if (outlasts(theirs.blocked, ours.blocked)) {
    ours.blocked = theirs.blocked;
    ours.at_lock = theirs.at_lock;
    ours.lock_waker = theirs.lock_waker;
  }
}

void merge_sleeps(LongIntervals::Longest& ours, const LongIntervals::Longest& theirs) {
  ours.sleep_for_event = std::max(ours.sleep_for_event, theirs.sleep_for_event);
  ours.sleep_for_other_thread = std::max(ours.sleep_for_other_thread, theirs.sleep_for_other_thread);
}

}  // namespace

Nanos LongIntervals::longest_awake_at_edges(ThreadId id, TimeRange life) const {
  const Sleeper& sleeper = sleepers_[id];
  const bool cuts_start = life.start <= window_.start;
  const bool cuts_end = life.end >= window_.end;
  if (sleeper.woke == kNever) return cuts_start || cuts_end ? window_.clip(life.start, life.end).length() : 0;
  return std::max(cuts_start ? sleeper.first_sleep - window_.start : 0,
                  cuts_end ? window_.end - sleeper.woke : 0);
}

LongIntervals::Longest& LongIntervals::entry_of(ThreadId id) {
  std::uint32_t& place = sleepers_[id].place;
  if (place == 0) {
    longest_.push_back({id});
    place = static_cast<std::uint32_t>(longest_.size());
  }
  return longest_[place - 1];
}

LongIntervals::Longest& LongIntervals::entry_at(ThreadId id, SiteId site) {
  const std::uint64_t key = std::uint64_t{id} << 32 | site;
  if (const std::uint32_t* place = places_at_sites_.find(key)) return at_sites_[*place].second;
  places_at_sites_[key] = static_cast<std::uint32_t>(at_sites_.size());
  return at_sites_.emplace_back(site, Longest{id}).second;
}

void LongIntervals::add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause, bool by_peer) {
  const TimeRange range = window_.clip(whole_wait(was, end).start, end);
  if (range.length() < shortest_) return;
  const bool is_on_chosen_core = cpus_.empty() || cpus_.contains(was.cpu);
  if (is_held_up_at_any_site(was, sleepers_[id].is_kernel_thread)) {
    if (!is_on_chosen_core || (cause != nullptr && cause->splits_wait())) return;
    return merge_waits(entry_of(id), was.state == State::queued
                                         ? Longest{.queued = range, .queued_cpu = was.cpu}
                                         : Longest{.blocked = range});
  }
  const bool by_thread =
      cause != nullptr && cause->kind == EventKind::waking && cause->waker().kind == WakerKind::task;
  Longest sleep;
  if (cause != nullptr && !by_peer)
    (by_thread ? sleep.sleep_for_other_thread : sleep.sleep_for_event) = range.length();
  if (was.site == kNoSite || (was.state != State::sleeping && was.detail != Detail::off_core))
    return cause != nullptr ? merge_sleeps(entry_of(id), sleep) : void();
  Longest& at_site = entry_at(id, was.site);
  merge_sleeps(at_site, sleep);
  if (is_on_chosen_core)
    merge_waits(at_site,
                {.blocked = range, .at_lock = true, .lock_waker = by_thread ? cause->waker().id : 0});
}

void LongIntervals::settle(const TraceOutline& trace) {
  places_at_sites_ = {};
  for (const auto& [site, sleeps] : std::exchange(at_sites_, {})) {
    if (is_never_idle(trace.site(site).object.kind)) {
      merge_waits(entry_of(sleeps.thread), sleeps);
    } else {
      merge_sleeps(entry_of(sleeps.thread), sleeps);
    }
  }
}

void LongIntervals::absorb(const LongIntervals& later, const TallyJoin& join) {
  for (std::size_t id = 0; id < later.sleepers_.size(); ++id) {
    const Sleeper& theirs = later.sleepers_[id];
    if (theirs.woke == kNever) continue;
    Sleeper& ours = sleepers_[join.id_of(id)];
    ours.fall_asleep(window_.clamp(theirs.first_sleep));
    ours.woke = window_.clamp(theirs.woke);
    if (join.is_outside) continue;
    ours.longest_awake = std::max(ours.longest_awake, theirs.longest_awake);
    ours.longest_for_peer = std::max(ours.longest_for_peer, theirs.longest_for_peer);
  }
  if (join.is_outside) return;
  const auto merge = [&join](Longest& ours, Longest theirs) {
    theirs.lock_waker = join.id_of(theirs.lock_waker);
    merge_waits(ours, theirs);
    merge_sleeps(ours, theirs);
  };
  for (const Longest& theirs : later.longest_) merge(entry_of(join.id_of(theirs.thread)), theirs);
  for (const auto& [site, theirs] : later.at_sites_) merge(entry_at(join.id_of(theirs.thread), site), theirs);
  add_stolen_time(later.most_stolen_);
}

void LongIntervals::Longest::code(Coder& coder) {
  coder.all(*this, thread, queued, blocked, queued_cpu, at_lock, lock_waker, sleep_for_event,
            sleep_for_other_thread);
  coder.expect_thread(std::max(thread, lock_waker));
  coder.expect_cpu(queued_cpu);
}

// The rest of a sleeper is of no use to `absorb`.
void LongIntervals::Sleeper::code(Coder& coder) { coder(first_sleep, woke, longest_awake, longest_for_peer); }

void LongIntervals::code(Coder& coder) {
  coder(sleepers_, longest_, at_sites_, most_stolen_);
  coder.expect(sleepers_.size() == coder.bounds().threads);
}

}  // namespace schedwhy
