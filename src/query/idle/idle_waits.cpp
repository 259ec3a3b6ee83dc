#include "query/idle/idle_waits.hpp"

#include <set>

#include "base/fraction.hpp"
#include "query/idle/homes.hpp"
#include "query/idle/one_job_threads.hpp"

namespace schedwhy {
namespace {

using SleepSums = SleepTally::SleepSums;
using SleepsOfThread = std::span<const SleepSums* const>;

// Without a site, sleeps that threads end are the wait for work if there are so many, with this part of the
// thread's sleeping time.
constexpr std::int64_t kFewestWakeUps = 3;
constexpr Nanos kShareOfSleepingTime = 4;
// A thread with fewer sleeps than this is judged by what its peers do at the same place.
constexpr std::int64_t kFewestOwnSleeps = 3;

// A pool that takes turns has a thread at home for this share of the time.
constexpr Fraction kShareOfLeader{3, 4};

// The wake-ups alone. Nothing shows that a sleep which no thread ended was part of a job.
WaitRole role_without_site(const SleepSums& sleeps, Nanos all_sleeping) {
  if (const WaitRole role = role_by_call(sleeps.of.call); role != WaitRole::unknown) return role;
  const bool is_habit = sleeps.count >= kFewestWakeUps && sleeps.time >= all_sleeping / kShareOfSleepingTime;
  return !sleeps.of.ended_by_thread || is_habit ? WaitRole::idle : WaitRole::unknown;
}

// Whoever sleeps on a timer while it holds a lock is not waiting for the work of a pool.
bool brings_work(ObjectKind home) { return home != ObjectKind::timer && home != ObjectKind::unknown; }

// Judges the places of all threads that have sites.
class HomeFinder {
 public:
  HomeFinder(const TraceOutline& trace, const SleepTally& tally)
      : trace_(trace), tally_(tally), evidence_(trace) {
    for (const SleepSums& sleeps : tally.all()) {
      if (sleeps.of.site == kNoSite) continue;
      OfAllThreads& all = of_all_[evidence_.of(sleeps.of.site).place];
      all.count += sleeps.count;
      all.time += sleeps.time;
      all.behind_sleeper += sleeps.behind_sleeper;
      if (sleeps.site_of_waker != kNoSite)
        all.site_of_waker = std::max(all.site_of_waker, sleeps.site_of_waker);
    }
  }

  // Call it for each thread before the first call of `judge`.
  void learn(SleepsOfThread sleeps) {
    std::vector<PlaceVisits> places = undecided_places(sleeps);
    if (places.empty()) return;
    Visitor& visitor = visitors_[sleeps.front()->of.thread];
    visitor.places = std::move(places);
    visitor.home = &choose_home(visitor.places);
    if (const SiteEvidence& home = visitor.home->code;
        home.own_function != 0 && brings_work(visitor.home->object->kind))
      homes_in_function_[{home.own_function, home.own_depth}] = home.place;
    for (const SleepSums* one : sleeps) {
      if (is_lock(trace_.site(one->of.site).object.kind))
        locks_and_homes_.emplace(evidence_.of(one->of.site).place, visitor.home->code.place);
    }
    if (visitor.places.size() == 1 && visitor.home->count < kFewestOwnSleeps) return;
    of_all_[visitor.home->code.place].is_a_home |= visitor.home->count >= kFewestOwnSleeps;
    for (const PlaceVisits& place : visitor.places)
      of_all_[place.code.place].is_in_a_job |= role_beside_home(place, *visitor.home) == WaitRole::in_job;
  }

  IdleWaits::Judgement judge(const SleepSums& sleeps) {
    const SiteEvidence& code = evidence_.of(sleeps.of.site);
    if (is_turn_to_wait_for_work(sleeps)) return {WaitRole::idle};
    if (const WaitRole role = proven_role(sleeps); role != WaitRole::unknown) return {role};
    const Visitor& visitor = visitors_.at(sleeps.of.thread);
    const PlaceVisits& place = *std::ranges::lower_bound(visitor.places, code.place, {}, number_of);
    const OfAllThreads& all = of_all_[code.place];
    if (all.is_a_home && code.depth > 0) return {WaitRole::idle};
    if (&place == visitor.home && place.count < kFewestOwnSleeps && all.is_in_a_job && code.depth > 0)
      return {WaitRole::in_job, true};
    const bool may_await_reply =
        place.object->kind == ObjectKind::socket || place.object->kind == ObjectKind::pipe;
    return {role_beside_home(place, *visitor.home), is_rare_beside(place, *visitor.home),
            may_await_reply && place.count < kFewestOwnSleeps};
  }

  const PlaceVisits* home_of(ThreadId id) const {
    const auto visitor = visitors_.find(id);
    return visitor == visitors_.end() ? nullptr : visitor->second.home;
  }

 private:
  struct OfAllThreads {
    std::int64_t count = 0;
    Nanos time = 0;
    std::int64_t behind_sleeper = 0;
    SiteId site_of_waker = kNoSite;
    bool is_a_home = false;
    bool is_in_a_job = false;
  };
  struct Visitor {
    std::vector<PlaceVisits> places;  // by their numbers
    const PlaceVisits* home = nullptr;
  };

  static std::uint32_t number_of(const PlaceVisits& place) { return place.code.place; }

  // Some pools let one thread wait for work while it holds a lock, at which the others wait for their turn.
  bool is_turn_to_wait_for_work(const SleepSums& sleeps) {
    const ObjectKind object = trace_.site(sleeps.of.site).object.kind;
    if (object != ObjectKind::mutex && object != ObjectKind::file_lock) return false;
    const SiteEvidence& lock = evidence_.of(sleeps.of.site);
    const OfAllThreads& all = of_all_[lock.place];
    // If little work came, the code shows it: both waits are in one function, and exactly one thread is at
    // home.
    const auto beside = homes_in_function_.find({lock.own_function, lock.own_depth});
    if (beside != homes_in_function_.end() && (lock.own_depth == 1 || all.behind_sleeper > 0)) {
      const Nanos nearly_all = kShareOfLeader.of(trace_.range.length());
      const Nanos at_home = of_all_[beside->second].time;
      if (all.time >= nearly_all && at_home >= nearly_all &&
          kShareOfLeader.of(at_home) <= trace_.range.length())
        return true;
    }
    if (all.behind_sleeper < kFewestOwnSleeps || 2 * all.behind_sleeper < all.count) return false;
    const SiteEvidence& of_holder = evidence_.of(all.site_of_waker);
    // A thread that is woken often takes the lock while another is still at work with it. That is soon over.
    const OfAllThreads& home = of_all_[of_holder.place];
    return home.is_a_home && all.time >= home.time / kShareOfSleepingTime &&
           all.count >= home.count / kShareOfSleepingTime && lock.depth > 0 &&
           lock.own_depth <= of_holder.own_depth && brings_work(trace_.site(all.site_of_waker).object.kind) &&
           locks_and_homes_.contains({lock.place, of_holder.place});
  }

  WaitRole proven_role(const SleepSums& sleeps) {
    const WaitRole role = evidence_.of(sleeps.of.site).role;
    if (role == WaitRole::held || !tally_.has_whole_frames(sleeps.of.thread)) return role;
    return 2 * sleeps.in_frames > sleeps.count ? WaitRole::in_job : role;
  }

  // A place where the thread is known to be idle can be its home too.
  std::vector<PlaceVisits> undecided_places(SleepsOfThread all) {
    std::map<std::uint32_t, PlaceVisits> by_number;
    for (const SleepSums* sleeps : all) {
      if (sleeps->of.site == kNoSite || has_work(proven_role(*sleeps))) continue;
      const SiteEvidence& code = evidence_.of(sleeps->of.site);
      const OfAllThreads& of_all = of_all_[code.place];
      const PlaceVisits first{
          code, &trace_.site(sleeps->of.site).object, 0, 0, 0, sleeps->span, of_all.count, of_all.time};
      PlaceVisits& place = by_number.try_emplace(code.place, first).first->second;
      place.count += sleeps->count;
      place.only_before_trace = place.count == 1 && sleeps->span.start <= trace_.range.start;
      place.time += sleeps->time;
      place.longest = std::max(place.longest, sleeps->longest);
      place.span = {std::min(place.span.start, sleeps->span.start),
                    std::max(place.span.end, sleeps->span.end)};
    }
    std::vector<PlaceVisits> places;
    places.reserve(by_number.size());
    for (const auto& [number, place] : by_number) places.push_back(place);
    return places;
  }

  const TraceOutline& trace_;
  const SleepTally& tally_;
  SiteEvidenceTable evidence_;
  std::unordered_map<std::uint32_t, OfAllThreads> of_all_;  // by place
  std::unordered_map<ThreadId, Visitor> visitors_;
  std::map<std::pair<TextId, int>, std::uint32_t> homes_in_function_;  // by the function and its depth
  // The places of locks, each with the home of a thread that waited there.
  std::set<std::pair<std::uint32_t, std::uint32_t>> locks_and_homes_;
};

template <class Take>
void for_each_thread(std::span<const SleepSums* const> sorted, Take take) {
  while (!sorted.empty()) {
    const ThreadId id = sorted.front()->of.thread;
    const auto end =
        std::ranges::find_if(sorted, [id](const SleepSums* one) { return one->of.thread != id; });
    take(id, SleepsOfThread(sorted.begin(), end));
    sorted = {end, sorted.end()};
  }
}

}  // namespace

IdleWaits::IdleWaits(const TraceOutline& trace, const SleepTally& tally) : threads_(trace.threads.size()) {
  std::vector<const SleepSums*> sorted;
  sorted.reserve(tally.all().size());
  for (const SleepSums& sleeps : tally.all()) sorted.push_back(&sleeps);
  std::ranges::sort(sorted, {}, [](const SleepSums* sleeps) { return sleeps->of.packed(); });
  HomeFinder homes(trace, tally);
  for_each_thread(sorted, [&homes](ThreadId, SleepsOfThread sleeps) { homes.learn(sleeps); });

  const std::vector<std::uint32_t> pools =
      find_one_job_threads(trace, [&homes](ThreadId id) { return homes.home_of(id) != nullptr; });
  for (ThreadId id = 0; id < pools.size(); ++id) {
    const PlaceVisits* home = pools[id] != 0 ? homes.home_of(id) : nullptr;
    const bool keeps_waiting =
        home != nullptr && (home->count >= kFewestOwnSleeps || home->span.start <= trace.range.start ||
                            home->span.length() >= kShareOfLeader.of(trace.range.length()));
    // No place has so high a number.
    if (pools[id] != 0 && !keeps_waiting) threads_[id] = {.home = ~pools[id], .has_one_job = true};
  }

  for_each_thread(sorted, [&](ThreadId id, SleepsOfThread all) {
    OfThread& thread = threads_[id];
    if (const PlaceVisits* home = homes.home_of(id); home != nullptr && !thread.has_one_job)
      thread = {home->code.depth > 0 ? home->code.place : 0, home->object->kind};
    Nanos sleeping = 0;
    for (const SleepSums* sleeps : all) sleeping += sleeps->time;
    for (const SleepSums* sleeps : all) {
      Judgement judgement = sleeps->of.site != kNoSite ? homes.judge(*sleeps)
                                                       : Judgement{role_without_site(*sleeps, sleeping),
                                                                   false, sleeps->count < kFewestOwnSleeps};
      if (sleeps->of.site == kNoSite && tally.has_whole_frames(id) && 2 * sleeps->in_frames > sleeps->count)
        judgement.role = WaitRole::in_job;
      // A thread with a home is most likely there when the recording begins.
      if (sleeps->of.site == kNoSite && judgement.role == WaitRole::unknown && thread.home != 0 &&
          sleeps->span.start <= trace.range.start)
        judgement.role = WaitRole::idle;
      if (thread.has_one_job && sleeps->of.site != kNoSite && !has_work(judgement.role))
        judgement = {WaitRole::in_job, true};
      judgements_[sleeps->of.packed()] = judgement;
      if (judgement.role == WaitRole::idle) {
        thread.idle_in_window += sleeps->in_window;
      } else {
        thread.not_idle += sleeps->time;
        thread.longest_not_idle = std::max(thread.longest_not_idle, sleeps->longest);
      }
    }
  });
}

WaitRole IdleWaits::role_at(ThreadId id, SiteId site, WaitCall call) const {
  if (site != kNoSite) return judge({id, site}).role;
  const Judgement* by_thread = judgements_.find(SleepClass{id, site, call, true}.packed());
  return by_thread != nullptr ? by_thread->role : judge({id, site, call, false}).role;
}

}  // namespace schedwhy
