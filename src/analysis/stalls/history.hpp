#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "event/trace_outline.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Samples of quotas and of stolen time arrive up to this long after the time that they describe.
constexpr Nanos kSampleDelay = 200 * kMillisecond;

// A part of one thread's time in one state.
struct ThreadInterval {
  TimeRange range;
  Waker waker;    // of a sleep: what ended it. Otherwise what ended the last sleep, unless preempted since
  CpuId cpu = 0;  // of a wait for a core: the last one. See History::queues
  Priority priority;
  State state = State::unknown;
  Detail detail = Detail::none;
  WaitCall call = WaitCall::unknown;  // of a sleep
  bool open = false;                  // its end has not been seen
};

// A stretch of one core's time. The holder is a thread, kIdle, kUnseen or kOffline.
struct CoreInterval {
  TimeRange range;
  ThreadId holder = 0;
};

struct Mark {
  Nanos time = 0;
  MarkKind kind = MarkKind::instant;
  MarkOrigin origin = MarkOrigin::marker;
  std::string text;
};

// What every thread and core did during a stretch of time, for questions that look back and sideways. No
// range that it returns is clipped.
class History : public Observer {
 public:
  struct Queue {
    TimeRange range;
    CpuId cpu = 0;
  };
  struct Move {
    Nanos time = 0;
    CpuId from = 0;
  };
  struct Interrupt {
    TimeRange range;  // without the interrupts that interrupted it
    Waker which;
  };
  struct Steal {
    TimeRange range;  // between two samples
    Nanos stolen = 0;
  };
  struct Quota {
    Nanos time = 0;
    std::string cgroup;
    QuotaReport report;
  };
  struct Throttle {
    Nanos time = 0;
    ThrottleKind kind = ThrottleKind::quota;
    std::string cgroup;
  };

  // One item of the lists that grow with the switches. The owner is a thread for the first two kinds, and a
  // core for the others.
  struct Entry {
    std::uint32_t owner = 0;
    std::variant<ThreadInterval, Move, CoreInterval, Interrupt> item;

    Nanos end() const;
  };

  // Keeps what overlaps `wanted`. `trace` must outlive it.
  explicit History(const TraceOutline& trace, TimeRange wanted = {0, kEndOfTime});

  void on_event(const Event& event, const Batch& batch) {
    if (!event.is_frequent() || event.kind == EventKind::migrate) on_rare_event(event, batch);
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end);

  // For a tracker that is still going: answers then include its open intervals, up to the trace's end.
  void follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores);
  // `trace` is a copy of its own.
  History copy_for(const TraceOutline& trace) const;
  void forget_before(Nanos time);

  // These serve to read a long stretch of a file in slices. See Excerpt.
  // Hands over each list's entries in time order, and then holds only the samples.
  void drain(const std::function<void(const Entry&)>& take);
  // After `drain`, gives back the room of the lists.
  void release_lists();
  // Answers from the samples of `whole`, which has seen the same events to their end, and must outlive it.
  void use_samples_of(const History& whole) { whole_ = &whole; }
  void append(const Entry& entry);
  // Removes the last item of the entry's list.
  void take_back(const Entry& entry);

  // How many items it holds, of a few dozen bytes each.
  std::size_t size() const { return size_; }
  const TraceOutline& trace() const { return *trace_; }

  // Each in time order, and all that overlap `range`.
  std::vector<ThreadInterval> intervals(ThreadId id, TimeRange range) const;
  std::vector<CoreInterval> core_intervals(CpuId cpu, TimeRange range) const;
  std::span<const Mark> marks(ThreadId id, TimeRange range) const;
  std::span<const Move> moves(ThreadId id, TimeRange range) const;
  std::span<const Interrupt> interrupts(CpuId cpu, TimeRange range) const;
  std::span<const Steal> steals(CpuId cpu, TimeRange range) const;
  // Those that were sampled after the start of `range`, and that cover some time before its end.
  std::vector<const Quota*> quotas(TimeRange range) const;
  const std::vector<Quota>& quotas() const { return samples().quotas; }
  // The first that overlaps `range`.
  std::optional<ThreadInterval> first_interval(ThreadId id, TimeRange range) const;
  std::optional<CoreInterval> first_core_interval(CpuId cpu, TimeRange range) const;

  // The cores that a queued interval waited for, in turn.
  std::vector<Queue> queues(ThreadId id, const ThreadInterval& interval) const;
  // The one of those that holds `time`, from then on.
  Queue queue_from(ThreadId id, const ThreadInterval& interval, Nanos time) const;
  // What began the thread's last throttled interval up to `time`, or null.
  const Throttle* throttle(ThreadId id, Nanos time) const;
  // As last seen at `time`.
  Settings settings(ThreadId id, Nanos time) const;
  std::string cgroup(ThreadId id, Nanos time) const;

 private:
  struct Change {
    Nanos time = 0;
    Settings settings;
  };
  struct Membership {
    Nanos time = 0;
    std::string cgroup;
  };
  // What is asked for before the events reach it. It grows with the time, but not with the switches.
  struct Samples {
    std::vector<std::vector<Steal>> steals;  // by core
    std::vector<Quota> quotas = {};
    Nanos longest_quota_cover = 0;
    std::unordered_map<ThreadId, std::vector<Membership>> cgroups = {};
  };
  struct Track {
    std::vector<ThreadInterval> intervals;
    std::vector<Move> moves;
    std::vector<Mark> marks;
    std::vector<Throttle> throttles;
    std::vector<Change> changes;
    Nanos last_move = 0;
  };
  struct Lane {
    std::vector<CoreInterval> core_intervals;
    std::vector<Interrupt> interrupts;
    std::vector<Waker> serving;  // innermost last
    Nanos serving_since = 0;
  };

  void on_rare_event(const Event& event, const Batch& batch);
  void on_interrupt(const Event& event);
  void on_sample(const Event& event, const Batch& batch);
  void on_note(const Event& event, const ThreadInfo& thread);
  const Samples& samples() const { return whole_ != nullptr ? whole_->samples_ : samples_; }
  std::optional<ThreadInterval> open_interval(ThreadId id, TimeRange range) const;
  std::optional<CoreInterval> open_core_interval(CpuId cpu, TimeRange range) const;
  template <class Item>
  std::vector<Item>& list_of(std::uint32_t owner);
  bool wants(Nanos start, Nanos end) const {
    return end > start && end > wanted_.start && start < wanted_.end;
  }
  Track& track(ThreadId id);
  const Track& track_or_empty(ThreadId id) const;
  template <class Item>
  void keep(std::vector<Item>& items, Item item) {
    items.push_back(std::move(item));
    ++size_;
  }

  const TraceOutline* trace_;
  TimeRange wanted_;
  std::vector<Track> tracks_;  // by id
  std::vector<Lane> lanes_;
  Samples samples_;
  const History* whole_ = nullptr;
  std::size_t size_ = 0;
  const std::vector<ThreadState>* open_threads_ = nullptr;
  const std::vector<CoreState>* open_cores_ = nullptr;
};

}  // namespace schedwhy
