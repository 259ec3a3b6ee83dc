#include "analysis/totals/activity_tally.hpp"

#include <fmt/core.h>

#include "analysis/live/live_model.hpp"

namespace schedwhy {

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
  if (event.kind == EventKind::migrate) ++thread->sums.migrations;
  // Neither perf's counter nor the kernel's totals live to see a thread's last switch.
  if (event.kind != EventKind::context_switch || event.reason() == SwitchReason::exit) return;
  ++(is_involuntary(event.reason()) ? thread->sums.involuntary : thread->sums.voluntary);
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

void ActivityTally::on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* /*cause*/) {
  Thread* thread = thread_of(id);
  const Nanos length = std::min(end, end_) - std::max(was.since, start_);
  if (thread == nullptr || length <= 0) return;
  thread->seen = true;
  if (was.state == State::running) {
    thread->sums.running += length;
    thread->sums.cores.add(was.cpu);
  } else if (was.state == State::queued) {
    thread->sums.queued += length;
  } else if (was.detail == Detail::gap) {
    time_in_gaps_ += length;
  }
}

void ActivityTally::cut_until(Nanos time) {
  for (; !cuts_.empty() && cuts_.front() <= time; cuts_.pop_front()) {
    was_cut_ = true;
    close_stretch(cuts_.front(), false);
  }
}

void ActivityTally::finish() {
  cut_until(kEndOfTime);
  close_stretch(end_, !was_cut_);
}

void ActivityTally::close_stretch(Nanos end, bool is_whole_run) {
  Activity& activity = ready_.emplace_back();
  activity.source = outline_.info.source;
  lost_ = lost_ || tracker_.losing_cores > 0;
  bool has_all_totals = is_whole_run;
  for (ThreadId id = kFirstThread; id < threads_.size(); ++id) {
    Thread* thread = thread_of(id);
    const ThreadState& state = tracker_.threads[id];
    if (thread != nullptr && state.alive()) on_interval(id, state, end, nullptr);
    if (thread == nullptr || !thread->seen) continue;
    const ThreadInfo& info = outline_.threads[id];
    ThreadActivity& sums = activity.threads.emplace_back(std::exchange(thread->sums, {}));
    sums.pid = info.pid;
    sums.tid = info.tid;
    sums.name = info.name;
    sums.cut_short = lost_ || thread->hidden;
    // The kernel's total has the waits after a wake-up too, but is not read at every cut, nor at every exit.
    if (is_whole_run && !outline_.info.sees.wakeups && thread->last_queued)
      sums.queued = std::max(sums.queued, *thread->last_queued - *thread->first_queued);
    has_all_totals = has_all_totals && thread->last_queued && !thread->ended_unread;
    activity.counters_removed = activity.counters_removed || thread->hidden;
    const bool is_there = state.state != State::unknown ? state.alive() : state.detail == Detail::off_core;
    activity.has_survivors = activity.has_survivors || (is_there && info.pid != command_);
    thread->seen = false;
    thread->hidden = thread->hidden && state.alive();
  }
  describe_doubts(activity, is_whole_run, has_all_totals);
  if (start_ != kEndOfTime) start_ = std::max(start_, end);
  lost_ = false;
  time_in_gaps_ = 0;
}

void ActivityTally::describe_doubts(Activity& activity, bool is_whole_run, bool has_all_totals) const {
  if (activity.counters_removed) {
    activity.hole = fmt::format("{} Try --source proc.", kCountersRemoved);
  } else if (lost_) {
    activity.hole = "Scheduling events were lost: raise --buffer-size.";
  }
  Nanos queued = 0;
  for (const ThreadActivity& thread : activity.threads) queued += thread.queued;
  if (!outline_.info.sees.wakeups && !has_all_totals) {
    activity.queued_doubt =
        is_whole_run ? "Without sudo, a thread that ends takes its last waits after a wake-up along."
                     : "Without sudo, an interval has only the waits after a preemption.";
  } else if (time_in_gaps_ > queued / 100) {
    activity.queued_doubt = "The kernel left out some events, so " + format_duration(time_in_gaps_) +
                            " of the threads' time is unknown.";
  }
}

std::optional<Activity> ActivityTally::take() {
  if (ready_.empty()) return std::nullopt;
  Activity oldest = std::move(ready_.front());
  ready_.pop_front();
  return oldest;
}

}  // namespace schedwhy
