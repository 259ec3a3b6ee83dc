#pragma once

#include "analysis/totals/add_interval.hpp"
#include "analysis/totals/counter_log.hpp"
#include "analysis/totals/long_intervals.hpp"
#include "analysis/totals/occupancy.hpp"
#include "analysis/waits/sleep_tally.hpp"

namespace schedwhy {

// Takes the totals of each selected thread, and of who held the cores. It is the single pass behind `summary`
// and `cores`.
class Tally : public Occupancy {
 public:
  // All that a tally needs to know of a thread.
  struct Traits {
    bool is_selected = false;
    bool is_kernel_thread = false;

    bool operator==(const Traits&) const = default;
    void code(Coder& coder);
  };

  // Intervals of `long_from` or more are kept in `long_intervals`.
  Tally(const TraceOutline& trace, const Selection& selection, Nanos long_from);
  // This is for a part of the index, whose threads are added as they appear.
  Tally(const TallyScope& scope, Nanos long_from);
  // The thread gets the next id.
  void add_thread(Traits traits);

  void see_states(const std::vector<ThreadState>& states) { states_ = &states; }

  [[gnu::always_inline]] void on_event(const Event& event, const Batch& batch) {
    if (event.kind == EventKind::context_switch) {
      Occupancy::on_event(event, batch);
      Totals* totals = totals_of(event.thread);
      if (totals == nullptr) return;
      if (!window_.contains(event.time)) [[unlikely]] {
        ++outside_window_[slots_[event.thread]].switches;
        return;
      }
      const bool involuntary = is_involuntary(event.reason());
      totals->involuntary += involuntary ? 1 : 0;
      totals->voluntary += involuntary ? 0 : 1;
    } else if (event.kind != EventKind::waking) {
      on_rare_event(event, batch);
    }
  }

  [[gnu::always_inline]] void on_interval(ThreadId id, const ThreadState& was, Nanos end,
                                          const Event* cause) {
    if (std::min(was.since, whole_wait(was, end).start) < part_start_) [[unlikely]]
      return keep_early_interval(id, was, end, cause);
    bool by_peer = false;
    if (SleepTally::counts(was)) {
      sleeps_.add(id, was, end, cause);
      by_peer = count_wake_up(id, was, cause);
    }
    add_in_window(id, was, end, cause, by_peer);
  }

  void on_lifetime(ThreadId id, Nanos born, Nanos end);
  void absorb(const Tally& later, Nanos boundary) { absorb(later, TallyJoin{boundary}); }
  void absorb(const Tally& later, const TallyJoin& join);
  // A tally that was decoded is good only for being absorbed.
  void code(Coder& coder);
  // Call it after the last event.
  void settle(const TraceOutline& trace) { long_intervals_.settle(trace); }

  // Returns null for a thread that is not selected.
  Totals* totals_of(ThreadId id) { return slots_[id] == kNoSlot ? nullptr : &totals_[slots_[id]]; }
  const LongIntervals& long_intervals() const { return long_intervals_; }
  const SleepTally& sleeps() const { return sleeps_; }
  // How often a thread that is not selected woke a selected one, or was woken by one.
  std::int64_t exchanges_with_selected(ThreadId id) const { return exchanges_[id]; }
  const CounterLog& kernel_counters() const { return counters_; }
  // The event that began the first loss inside the window.
  const std::optional<Event>& first_loss() const { return first_loss_; }

 private:
  static constexpr std::uint32_t kNoSlot = ~0U;

  // One that began before `part_start_`.
  struct EarlyInterval {
    ThreadId thread = 0;
    ThreadState was;
    Nanos end = 0;
    std::optional<Event> cause;
    bool by_peer = false;

    void code(Coder& coder);
  };

  // Returns whether the waker is a peer, as LongIntervals means it.
  [[gnu::always_inline]] bool count_wake_up(ThreadId id, const ThreadState& was, const Event* cause) {
    if (cause == nullptr || cause->kind != EventKind::waking || cause->waker().kind != WakerKind::task)
      return false;
    const ThreadId waker = cause->waker().id;
    const bool is_selected = slots_[id] != kNoSlot;
    if (is_selected != (slots_[waker] != kNoSlot)) {
      ++exchanges_[is_selected ? waker : id];
      return false;
    }
    const std::uint8_t level = (*states_)[waker].priority.level;
    return level <= was.priority.level || level == Priority::kUnknown;
  }
  [[gnu::always_inline]] void add_in_window(ThreadId id, const ThreadState& was, Nanos end,
                                            const Event* cause, bool by_peer) {
    Totals* totals = totals_of(id);
    if (totals == nullptr) return;
    long_intervals_.on_interval(id, was, end, cause, inside(was.since, end), by_peer);
    add_interval(*totals, was, end, cause,
                 [this](Nanos from, Nanos to) __attribute__((always_inline)) { return inside(from, to); });
  }
  void keep_early_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void absorb_early_interval(const EarlyInterval& early, const TallyJoin& join);
  void on_rare_event(const Event& event, const Batch& batch);

  CounterLog::Seen seen_of(ThreadId id) const;

  TimeRange sample_window_;
  const std::vector<ThreadInfo>* threads_ = nullptr;
  const std::vector<ThreadState>* states_ = nullptr;
  bool sampled_ = false;
  std::vector<std::uint32_t> slots_;  // by id
  std::vector<Totals> totals_;
  std::vector<CounterLog::Seen> outside_window_;  // by slot
  LongIntervals long_intervals_;
  SleepTally sleeps_;
  std::vector<std::int64_t> exchanges_;  // by id
  CounterLog counters_;
  std::optional<Event> first_loss_;
  std::vector<EarlyInterval> early_intervals_;
};

}  // namespace schedwhy
