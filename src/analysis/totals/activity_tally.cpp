#include "analysis/totals/activity_tally.hpp"

#include "analysis/live/live_model.hpp"
#include "analysis/totals/add_interval.hpp"

namespace schedwhy {
namespace {

// Time in gaps may have been queued time. It is worth a caveat from a hundredth of the queued time on.
constexpr Nanos kQueuedPerTolerableGap = 100;

ThreadActivity activity_of(const ThreadInfo& thread, const Totals& totals) {
  return {.pid = thread.pid,
          .tid = thread.tid,
          .name = thread.name,
          .running = totals.in(State::running),
          .queued = totals.in(State::queued),
          .voluntary = totals.voluntary,
          .involuntary = totals.involuntary,
          .migrations = totals.migrations,
          .cores = totals.cores()};
}

}  // namespace

ActivityTally::ActivityTally(const TraceInfo& info, std::optional<Nanos> start)
    : outline_(TraceOutline::at_start(info)),
      tracker_(info.cpu_slots, *this),
      start_(start.value_or(kEndOfTime)) {}

void ActivityTally::add(const Batch& batch) {
  extend(outline_, batch);
  tracker_.reserve_threads(outline_.threads.size());
  threads_.resize(outline_.threads.size());
  tracker_.apply(batch);
  cut_until(batch.watermark);
}

ActivityTally::Thread* ActivityTally::thread_of(ThreadId id) {
  const bool wanted = is_thread(id) && (outline_.threads[id].target || !outline_.info.has_targets);
  return wanted ? &threads_[id] : nullptr;
}

void ActivityTally::on_event(const Event& event, const Batch& batch) {
  cut_until(event.time);
  if (!event.is_frequent()) return on_rare_event(event, batch);
  Thread* thread = thread_of(event.thread);
  if (thread == nullptr || event.time < start_ || event.time >= end_) return;
  if (event.kind == EventKind::migrate) ++thread->totals.migrations;
  // A thread's last switch is left out, as it is by perf's counter and by the kernel's totals.
  if (event.kind != EventKind::context_switch || event.reason() == SwitchReason::exit) return;
  ++(is_involuntary(event.reason()) ? thread->totals.involuntary : thread->totals.voluntary);
  thread->seen = true;
}

void ActivityTally::on_rare_event(const Event& event, const Batch& batch) {
  if (event.kind == EventKind::loss_begin || event.kind == EventKind::loss_end) {
    if (start_ == kEndOfTime) start_ = event.time;  // the exec may be among the lost
    lost_ = lost_ || (event.time >= start_ && event.time < end_);
  }
  Thread* thread = event.has_note() ? thread_of(event.thread) : nullptr;
  if (thread == nullptr) return;
  if (event.kind == EventKind::exec && command_ == 0) {
    command_ = outline_.threads[event.thread].pid;
    if (start_ == kEndOfTime) start_ = event.time;
  }
  if (event.kind == EventKind::fork) thread->first_queued = 0;
  if (event.kind == EventKind::snapshot && as_snapshot(event).detail == Detail::hidden) {
    thread->hidden = thread->seen = true;
  }
  const std::optional<Nanos> queued = batch.note_of(event).counters.queued_ns;
  if (event.kind == EventKind::exit) thread->ended_unread = !queued || as_exit(event).counters_age != 0;
  if (queued) {
    if (!thread->first_queued) thread->first_queued = queued;
    thread->last_queued = queued;
  }
}

void ActivityTally::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  Thread* thread = thread_of(id);
  const auto inside = [this](Nanos from, Nanos to) { return TimeRange{start_, end_}.clip(from, to); };
  if (thread == nullptr || inside(was.since, end).length() <= 0) return;
  thread->seen = true;
  add_interval(thread->totals, was, end, cause, inside);
}

void ActivityTally::cut_until(Nanos time) {
  for (; !cuts_.empty() && cuts_.front() <= time; cuts_.pop_front()) {
    was_cut_ = true;
    close_period(cuts_.front(), false);
  }
}

void ActivityTally::finish() {
  cut_until(kEndOfTime);
  close_period(end_, !was_cut_);
}

void ActivityTally::close_period(Nanos end, bool is_whole_run) {
  Activity& activity = ready_.emplace_back();
  activity.source = outline_.info.source;
  lost_ = lost_ || tracker_.losing_cores > 0;
  bool has_all_totals = is_whole_run;
  Nanos time_in_gaps = 0;
  for (ThreadId id = kFirstThread; id < threads_.size(); ++id) {
    Thread* thread = thread_of(id);
    const ThreadState& state = tracker_.threads[id];
    if (thread != nullptr && state.alive()) on_interval(id, state, end, nullptr);
    if (thread == nullptr || !thread->seen) continue;
    const ThreadInfo& info = outline_.threads[id];
    const Totals totals = std::exchange(thread->totals, {});
    time_in_gaps += totals.in(Detail::gap);
    ThreadActivity& sums = activity.threads.emplace_back(activity_of(info, totals));
    sums.cut_short = lost_ || thread->hidden;
    // The kernel's total also has the waits after a wake-up, which this source misses. It serves only for a
    // whole run, since it is not read at the end of each period.
    if (is_whole_run && !outline_.info.sees.wakeups && thread->last_queued)
      sums.queued = std::max(sums.queued, *thread->last_queued - *thread->first_queued);
    has_all_totals = has_all_totals && thread->last_queued && !thread->ended_unread;
    activity.counters_removed = activity.counters_removed || thread->hidden;
    const bool is_there = state.state != State::unknown ? state.alive() : state.detail == Detail::off_core;
    activity.has_survivors = activity.has_survivors || (is_there && info.pid != command_);
    thread->seen = false;
    thread->hidden = thread->hidden && state.alive();
  }
  add_caveats(activity, is_whole_run, has_all_totals, time_in_gaps);
  if (start_ != kEndOfTime) start_ = std::max(start_, end);
  lost_ = false;
}

void ActivityTally::add_caveats(Activity& activity, bool is_whole_run, bool has_all_totals,
                                Nanos time_in_gaps) const {
  if (activity.counters_removed) {
    activity.missed = {Caveat::Kind::source_removed};
  } else if (lost_) {
    activity.missed = {Caveat::Kind::events_lost};
  }
  Nanos queued = 0;
  for (const ThreadActivity& thread : activity.threads) queued += thread.queued;
  if (!outline_.info.sees.wakeups && !has_all_totals) {
    activity.queued_caveat = {is_whole_run ? Caveat::Kind::last_wakeups_unseen
                                           : Caveat::Kind::wakeups_unseen};
  } else if (time_in_gaps > queued / kQueuedPerTolerableGap) {
    activity.queued_caveat = {Caveat::Kind::gaps, time_in_gaps};
  }
}

std::optional<Activity> ActivityTally::take() {
  if (ready_.empty()) return std::nullopt;
  Activity oldest = std::move(ready_.front());
  ready_.pop_front();
  return oldest;
}

}  // namespace schedwhy
