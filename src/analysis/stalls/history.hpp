#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "analysis/stalls/speed_log.hpp"
#include "event/trace_outline.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Samples of quotas and of stolen time arrive up to this long after the time that they describe.
constexpr Nanos kSampleDelay = 200 * kMillisecond;

// A part of one thread's time in one state.
struct ThreadInterval {
  TimeRange range;
  // For a sleep, this is what ended it. For other states it is what ended the last sleep, unless the thread
  // has been preempted since.
  Waker waker;
  CpuId cpu = 0;  // for a wait, the last core that it waited for; see History::queues
  Priority priority;
  State state = State::unknown;
  Detail detail = Detail::none;
  WaitCall call = WaitCall::unknown;  // of a sleep or a yield, as are the site and the holder
  bool open = false;                  // its end has not been seen
  bool site_inferred = false;
  SiteId site = kNoSite;
  ThreadId holder = kIdle;
  SiteId waker_site = kNoSite;  // where the waker was when it ended a long sleep
};

// A time in which a core had one holder: a thread, kIdle, kUnseen or kOffline.
struct CoreInterval {
  TimeRange range;
  ThreadId holder = 0;
  IdleExit idle_exit = {};  // Set if the core was in a deep idle state until just before the end.
};

// Records what every thread and core did during some time, so that an analysis can look back, and at other
// threads. The ranges that it returns are never clipped.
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
    TimeRange range;  // without any nested interrupts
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
  struct RunSample {
    Nanos time = 0;
    Nanos covered = 0;
    SiteId site = kNoSite;
    bool spins = false;
  };
  struct Throttle {
    Nanos time = 0;
    ThrottleKind kind = ThrottleKind::quota;
    std::string cgroup;
  };

  // An item of one of the lists that grow with the number of switches. The owner is a thread for the first
  // two kinds, and a core for the others.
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
  void on_checkpoint(const Checkpoint& checkpoint) { samples_.speeds.on_checkpoint(checkpoint); }

  // Gives it the states of a tracker that is still running. Answers then include the open intervals, up to
  // the trace's end.
  void follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& cores);
  // Returns a copy that refers to `trace`, which must be a copy of this history's outline.
  History copy_for(const TraceOutline& trace) const;
  void forget_before(Nanos time);

  // SlicedHistory uses the next five functions to read a long part of a file in slices.

  // Passes on the entries of each list in time order, and keeps only the samples.
  void drain(const std::function<void(const Entry&)>& take);
  // Frees the memory of the lists after `drain`.
  void release_lists();
  // Makes it use the samples of `whole`, which must have seen the same events to their end, and must outlive
  // it.
  void use_samples_of(const History& whole) { whole_ = &whole; }
  void append(const Entry& entry);
  // Removes the last item of the entry's list.
  void remove_last(const Entry& entry);

  // The number of items that it holds. Each takes a few dozen bytes.
  std::size_t size() const { return size_; }
  const TraceOutline& trace() const { return *trace_; }

  // These return all the items that overlap `range`, in time order.
  std::vector<ThreadInterval> intervals(ThreadId id, TimeRange range) const;
  std::vector<CoreInterval> core_intervals(CpuId cpu, TimeRange range) const;
  std::span<const Move> moves(ThreadId id, TimeRange range) const;
  std::span<const RunSample> run_samples(ThreadId id, TimeRange range) const;
  std::span<const Interrupt> interrupts(CpuId cpu, TimeRange range) const;
  std::span<const Steal> steals(CpuId cpu, TimeRange range) const;
  // Returns the samples that were taken after the start of `range`, and that cover some time before its end.
  std::vector<const Quota*> quotas(TimeRange range) const;
  const std::vector<Quota>& quotas() const { return samples().quotas; }
  const SpeedLog& speeds() const { return samples().speeds; }
  // These return the first interval that overlaps `range`.
  std::optional<ThreadInterval> first_interval(ThreadId id, TimeRange range) const;
  std::optional<CoreInterval> first_core_interval(CpuId cpu, TimeRange range) const;

  // Returns the cores that a queued interval waited for, in time order.
  std::vector<Queue> queues(ThreadId id, const ThreadInterval& interval) const;
  // Returns the core that it waited for at `time`, with the range from then until it left that queue.
  Queue queue_from(ThreadId id, const ThreadInterval& interval, Nanos time) const;
  // Returns what began the thread's last throttled interval up to `time`, or null.
  const Throttle* throttle(ThreadId id, Nanos time) const;
  // These return what was last seen up to `time`.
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
  // A slice needs these before its events reach them, so they are kept whole. They grow with time, but not
  // with the number of switches.
  struct Samples {
    std::vector<std::vector<Steal>> steals;  // by core
    SpeedLog speeds;
    std::vector<Quota> quotas = {};
    Nanos longest_quota_cover = 0;
    std::unordered_map<ThreadId, std::vector<Membership>> cgroups = {};
  };
  struct ThreadHistory {
    std::vector<ThreadInterval> intervals;
    std::vector<Move> moves;
    std::vector<Throttle> throttles;
    std::vector<Change> changes;
    std::vector<RunSample> run_samples;
    Nanos last_move = 0;
    SiteId waker_site = kNoSite;  // for the interval that is about to end
  };
  struct CoreHistory {
    std::vector<CoreInterval> intervals;
    std::vector<Interrupt> interrupts;
    std::vector<Waker> serving;  // the interrupts that are running now, innermost last
    Nanos serving_since = 0;
    IdleExit idle_exit;
    Nanos idle_exit_time = 0;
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
  ThreadHistory& thread_at(ThreadId id);
  const ThreadHistory& thread_or_empty(ThreadId id) const;
  template <class Item>
  void keep(std::vector<Item>& items, Item item) {
    items.push_back(std::move(item));
    ++size_;
  }

  const TraceOutline* trace_;
  TimeRange wanted_;
  std::vector<ThreadHistory> threads_;  // by id
  std::vector<CoreHistory> cores_;
  Samples samples_;
  const History* whole_ = nullptr;
  std::size_t size_ = 0;
  const std::vector<ThreadState>* open_threads_ = nullptr;
  const std::vector<CoreState>* open_cores_ = nullptr;
};

}  // namespace schedwhy
