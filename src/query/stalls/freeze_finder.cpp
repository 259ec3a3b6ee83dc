#include "query/stalls/freeze_finder.hpp"

#include "base/overlap.hpp"
#include "query/stalls/rules.hpp"

namespace schedwhy {
namespace {

// One job may wake a few threads before it ends.
constexpr std::int64_t kSignsOfOneJob = 5;

// Counts the values in the doublings whose middle lies in that range.
std::int64_t count_between(const Histogram& values, Nanos from, Nanos to) {
  std::int64_t count = 0;
  for (const Histogram::Bar& bar : values.bars()) {
    const Nanos middle = bar.from + (bar.to - bar.from) / 2;
    if (middle >= from && middle < to) count += bar.count;
  }
  return count;
}

// Whether a length stands apart from the others, and is not just the end of a wide spread. In the widest
// common spread, there are about four times as many values in the two doublings below a range as in it.
bool stands_apart(const Histogram& lengths, Nanos length) {
  return count_between(lengths, length / 8, length / 2) <= 2 * count_between(lengths, length / 2, kEndOfTime);
}

bool serves_requests(ObjectKind home) { return home == ObjectKind::poll || home == ObjectKind::socket; }

}  // namespace

FreezeFinder::Progress& FreezeFinder::begin_progress(ThreadId id) {
  if (id >= threads_.size()) threads_.resize(id + 1);
  Progress& thread = *(threads_[id] = std::make_unique<Progress>());
  thread.followed_since = trace_.range.start;
  thread.last = {trace_.range.start};
  return thread;
}

void FreezeFinder::on_start(ThreadId id, Nanos time) {
  if (!follows(id)) return;
  Progress& thread = progress_of(id) = {};
  thread.followed_since = time;
  thread.starts_up = !idle_.of(id).has_one_job;
  if (!thread.starts_up) thread.last = {time};
}

void FreezeFinder::end_silence(Progress& thread, const Moment& to, Nanos awaited_since) {
  const Nanos length = thread.last ? to.time - thread.last->time : 0;
  if (length >= kShortestFreeze && overlap(around_, {to.time - length, to.time}) > 0) [[unlikely]] {
    const auto length_of = [](const Silence& one) { return one.to.time - one.from.time; };
    thread.longest.insert(
        std::ranges::upper_bound(thread.longest, length, std::greater(), length_of),
        {thread.last.value_or(to), to, thread.habit.silences.count(), awaited_since <= to.time - length / 2});
    if (thread.longest.size() > most_) thread.longest.pop_back();
  }
  if (length > 0) thread.habit.silences.add(length);
  thread.last = to;
}

void FreezeFinder::count_sent_wake_up(Progress& thread) {
  if (thread.sent) end_silence(thread, thread.sent->at, thread.sent->awaited_since);
  thread.sent.reset();
}

[[gnu::always_inline]] inline void FreezeFinder::on_wake_up(ThreadId waker, Nanos time, ThreadId woken,
                                                            Nanos awaited_since) {
  Progress& thread = progress_of(waker);
  count_sent_wake_up(thread);
  thread.sums.time = time;
  thread.sent = {thread.sums, woken, awaited_since};
}

[[gnu::always_inline]] inline void FreezeFinder::on_idle(Progress& thread, TimeRange sleep, bool ended) {
  count_sent_wake_up(thread);
  thread.sums.time = sleep.start;
  end_silence(thread, thread.sums, kEndOfTime);
  if (thread.job_start != 0 && sleep.start > thread.job_start)
    thread.habit.jobs.add(sleep.start - thread.job_start);
  thread.silences_when_idle = thread.habit.silences.count();
  thread.job_start = thread.sums.time = sleep.end;
  thread.last = ended ? std::optional(thread.sums) : std::nullopt;
}

// A waker may just have woken other waiters, and such wake-ups come within moments of each other.
bool FreezeFinder::is_silent_since(ThreadId id, Nanos time) const {
  if (id >= threads_.size() || !threads_[id]) return false;
  const Progress& thread = *threads_[id];
  return (thread.last && thread.last->time <= time) ||
         (thread.job_start != 0 && thread.job_start <= time && !thread.longest.empty() &&
          thread.longest.front().to.time > time);
}

void FreezeFinder::on_wait(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const bool is_sleep = was.state == State::sleeping;
  const bool has_waker = is_sleep && cause != nullptr && cause->kind == EventKind::waking &&
                         cause->waker().kind == WakerKind::task;
  const bool shows_progress = has_waker && follows(cause->waker().id) && !trace_.threads[id].kernel;
  if (!shows_progress && !follows(id)) return;
  IdleWaits::Judgement sleep =
      is_sleep ? idle_.judge(SleepClass::of(id, was, cause)) : IdleWaits::Judgement();
  // A rare sleep was no wait for work if its waker was itself busy for most of it.
  const bool waited_for_work_of_waker = shows_progress && sleep.role == WaitRole::unknown && sleep.is_rare &&
                                        is_silent_since(cause->waker().id, was.since + (end - was.since) / 2);
  if (waited_for_work_of_waker) sleep.role = WaitRole::in_job;
  if (shows_progress && sleep.role != WaitRole::held) {
    // Of a program that was not recorded, nothing is known but that it slept until this moment.
    const bool is_outside = trace_.threads[cause->waker().id].target && !trace_.threads[id].target;
    on_wake_up(cause->waker().id, end, id, is_outside || has_work(sleep.role) ? was.since : kEndOfTime);
  }
  const bool is_behind_filter = shows_progress && was.call == WaitCall::write &&
                                trace_.site(was.site).object.kind == ObjectKind::pipe &&
                                idle_.of(cause->waker().id).home_object == ObjectKind::pipe;
  if (is_behind_filter) progress_of(cause->waker().id).drains_pipe = true;
  if (!follows(id)) return;

  Progress& thread = progress_of(id);
  const Nanos length = end - was.since;
  if (sleep.role == WaitRole::idle) return on_idle(thread, {was.since, end}, cause != nullptr);
  if (was.state == State::unknown) {
    count_sent_wake_up(thread);
    thread.last.reset();
    thread.job_start = 0;
    return;
  }
  if (has_waker && thread.sent && sleep.role != WaitRole::held &&
      trace_.threads[thread.sent->woken].process == trace_.threads[cause->waker().id].process && thread.last)
    thread.sent.reset();
  (was.state == State::queued && !was.yielded() ? thread.sums.queued : thread.sums.waited) += length;
  if (is_sleep && sleep.role == WaitRole::unknown) thread.sums.doubtfully += length;
  if (sleep.is_rare || sleep.role == WaitRole::held) thread.sums.rarely += length;
  if (is_behind_filter) thread.sums.behind_filter += length;
}

void FreezeFinder::on_lifetime(ThreadId id, Nanos /*born*/, Nanos end) {
  if (id >= threads_.size() || !threads_[id]) return;
  const std::unique_ptr<Progress> ended = std::move(threads_[id]);
  Progress& thread = *ended;
  count_sent_wake_up(thread);
  if (end >= trace_.range.end || idle_.of(id).has_one_job) {
    thread.sums.time = end;
    end_silence(thread, thread.sums, kEndOfTime);
  } else {
    // What a thread does on its way out is not like its jobs. A filter may write all of its output then.
    const bool is_filter = idle_.of(id).home_object == ObjectKind::pipe;
    std::erase_if(thread.longest, [&](const Silence& silence) {
      return silence.number >= thread.silences_when_idle &&
             (is_filter || thread.habit.silences.count() - silence.number < kFewestLikeJobs);
    });
  }
  thread.habit.time = end - thread.followed_since;
  if (const std::uint32_t home = idle_.of(id).home; home != 0) {
    Habit& pool = pools_[home];
    pool.silences.merge(thread.habit.silences);
    pool.jobs.merge(thread.habit.jobs);
    pool.time += thread.habit.time;
  }
  if (!thread.longest.empty()) ended_[id] = std::move(thread);
}

std::optional<StallCandidate> FreezeFinder::judge(ThreadId id, const Progress& thread,
                                                  const Silence& silence) const {
  const Nanos length = silence.to.time - silence.from.time;
  const auto is_mostly = [&](Nanos Moment::* part) {
    return 2 * (silence.to.*part - silence.from.*part) > length;
  };
  const IdleWaits::OfThread sleeps = idle_.of(id);
  const auto pool = thread.habit.silences.count() < kFewestLikeJobs ? pools_.find(sleeps.home) : pools_.end();
  const Habit& habit = pool != pools_.end() ? pool->second : thread.habit;
  // A wait in a job speaks for itself, and so does a thread that waits for the result. Otherwise it takes
  // many jobs to compare with.
  const bool waited = is_mostly(&Moment::waited) && !is_mostly(&Moment::doubtfully);
  // A filter may gather its input, and then work on all of it at once. If it is slow, it is a bottleneck.
  if (thread.drains_pipe && !is_mostly(&Moment::waited) && !is_mostly(&Moment::queued)) return std::nullopt;
  // If the filter did freeze, that is its own finding. Only a writer that serves others is a further victim.
  const bool is_stage = sleeps.home == 0 || sleeps.home_object == ObjectKind::pipe;
  if (is_stage && is_mostly(&Moment::behind_filter)) return std::nullopt;
  const std::int64_t fewest = waited || silence.was_awaited ? kFewestJobsBesideWait : kFewestLikeJobs;
  if (habit.silences.count() <= fewest || (thread.starts_up && !waited && silence.number < kFewestLikeJobs))
    return std::nullopt;
  if (!is_far_beyond(habit.silences, length)) return std::nullopt;
  const std::int64_t like_it = count_between(habit.silences, length / 2, kEndOfTime);
  if (is_habit_of_thread(like_it, length, habit.time)) return std::nullopt;

  const Histogram& jobs = habit.jobs.count() >= fewest ? habit.jobs : habit.silences;
  const Nanos cycle = std::max<Nanos>(habit.time - like_it * length, 0) / jobs.count();
  const bool missed_work = sleeps.has_one_job
                               ? waited
                               : serves_requests(sleeps.home_object) || length / kJobsMissedInFreeze >= cycle;
  StallCandidate found{{id, selection_.window.clip(silence.from.time, silence.to.time), State::unknown}};
  // A loop that seldom sleeps does many pieces of work between two idle waits.
  const bool is_saturated =
      habit.silences.count() > kSignsOfOneJob * jobs.count() || jobs.percentile(50) > length / kFreezeFactor;
  found.usual_job = (is_saturated ? habit.silences : jobs).percentile(50).value_or(1);
  found.freeze = {.is_certain = !is_mostly(&Moment::doubtfully) || silence.was_awaited,
                  .was_awaited = silence.was_awaited,
                  .missed_work = missed_work && (waited || stands_apart(habit.silences, length)),
                  .waited_unusually = is_mostly(&Moment::rarely),
                  .was_queued = is_mostly(&Moment::queued)};
  // Without sites, a sleep that is unlike the others is too weak a sign.
  if (!found.freeze->is_certain && sleeps.home_object == ObjectKind::unknown)
    found.rank = StallRank::other_wait;
  return found;
}

std::vector<StallCandidate> FreezeFinder::candidates(std::size_t most) const {
  std::vector<StallCandidate> candidates;
  for (const auto& [id, thread] : ended_) {
    for (const Silence& silence : std::span(thread.longest).first(std::min(most, thread.longest.size()))) {
      const std::optional<StallCandidate> found = judge(id, thread, silence);
      if (found && found->range.length() >= kShortestStall) candidates.push_back(*found);
    }
  }
  return candidates;
}

}  // namespace schedwhy
