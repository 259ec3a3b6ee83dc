#include "analysis/totals/long_intervals.hpp"

namespace schedwhy {

LongIntervals::LongIntervals(const TraceOutline& trace, const Selection& selection, Nanos shortest)
    : trace_(&trace), selection_(&selection), shortest_(shortest), places_(trace.threads.size()) {}

LongIntervals::Longest& LongIntervals::entry_of(ThreadId id) {
  if (places_[id] == 0) {
    longest_.push_back({id});
    places_[id] = static_cast<std::uint32_t>(longest_.size());
  }
  return longest_[places_[id] - 1];
}

void LongIntervals::add(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
  const TimeRange range = selection_->window.clip(whole_wait(was, end).start, end);
  if (range.length() < shortest_) return;
  const auto keep_longer = [&](Nanos Longest::*length) {
    Longest& entry = entry_of(id);
    entry.*length = std::max(entry.*length, range.length());
  };
  if (was.state == State::running) return keep_longer(&Longest::run);
  if (is_held_up(trace_->threads[id], was)) {
    if (!selection_->has_cpu(was.cpu) || (cause != nullptr && cause->splits_wait())) return;
    Longest& entry = entry_of(id);
    TimeRange& longest = was.state == State::queued ? entry.queued : entry.blocked;
    if (range.length() <= longest.length()) return;
    longest = range;
    if (was.state == State::queued) entry.queued_cpu = was.cpu;
    return;
  }
  if (cause == nullptr) return;
  if (cause->kind != EventKind::waking || cause->waker().kind != WakerKind::task)
    return keep_longer(&Longest::sleep_for_event);
  const ThreadId waker = cause->waker().id;
  const bool is_peer =
      selection_->has_thread(waker) && !is_more_urgent(trace_->threads[id], trace_->threads[waker]);
  keep_longer(is_peer ? &Longest::sleep_for_peer : &Longest::sleep_for_other_thread);
}

void LongIntervals::absorb(const LongIntervals& later) {
  for (const Longest& theirs : later.longest_) {
    Longest& ours = entry_of(theirs.thread);
    if (theirs.queued.length() > ours.queued.length()) {
      ours.queued = theirs.queued;
      ours.queued_cpu = theirs.queued_cpu;
    }
    if (theirs.blocked.length() > ours.blocked.length()) ours.blocked = theirs.blocked;
    for (const auto length : {&Longest::run, &Longest::sleep_for_event, &Longest::sleep_for_peer,
                              &Longest::sleep_for_other_thread})
      ours.*length = std::max(ours.*length, theirs.*length);
  }
  add_stolen_time(later.most_stolen_);
}

}  // namespace schedwhy
