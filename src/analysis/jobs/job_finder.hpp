#pragma once

#include <functional>
#include <memory>

#include "analysis/jobs/cutting.hpp"
#include "event/trace_outline.hpp"
#include "state/observer.hpp"

namespace schedwhy {

struct JobOptions {
  std::optional<Nanos> deadline = {};  // otherwise the period
  bool ignore_marks = false;
  std::optional<std::string> mark = {};       // only marks of this name, which may also be spans or instants
  std::optional<bool> marks_are_starts = {};  // whatever the trace says
  // For a live capture: a marked loop that has made no mark for this long is told as a stall at once.
  std::optional<Nanos> overdue_after = {};
};

// Finds the iterations of each thread's loop, by its marks or else from its sleeps, in bounded memory.
class JobFinder : public Observer {
 public:
  // Gets each thread's jobs in time order, a few at a time. When a thread's first mark comes after jobs were
  // inferred, its loop starts afresh: `loop.jobs` then equals the number passed.
  using Sink = std::function<void(const Loop& loop, std::span<const Job> jobs)>;
  // Asked once for each thread, when it first does something.
  using Wanted = std::function<bool(ThreadId)>;

  JobFinder(const TraceOutline& trace, JobOptions options, Wanted wanted, Sink sink);
  ~JobFinder();
  // Told after a thread's last job.
  void tell_endings(std::function<void(ThreadId, const Ending&)> sink) { endings_ = std::move(sink); }
  // Told after the jobs around it, and before the ending.
  void tell_stalls(std::function<void(const LoopStall&)> sink) { stalls_ = std::move(sink); }

  void on_event(const Event& event, const Batch& batch) {
    if (!event.is_frequent()) [[unlikely]]
      on_rare_event(event, batch);
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_lifetime(ThreadId id, Nanos born, Nanos end);

  // For a live capture, after each batch: passes on what would otherwise wait for more evidence. `threads`
  // are the tracker's. A marked job comes at once, an inferred one within a quarter of a second of the next
  // release.
  // Inference is the dear part: a longer `period` makes it later and cheaper, and 0 does it now.
  void catch_up(const std::vector<ThreadState>& threads, Nanos now, Nanos period = 250 * kMillisecond);
  // How many threads the last `catch_up` found busy.
  std::size_t active() const { return active_; }

 private:
  class Follower;
  enum class Interest : std::uint8_t { undecided, none, followed };

  Follower* follower(ThreadId id);
  Follower* meet(ThreadId id);
  bool starts_up(ThreadId id) const { return id < starts_up_.size() && starts_up_[id]; }
  void on_rare_event(const Event& event, const Batch& batch);

  const TraceOutline& trace_;
  JobOptions options_;
  Wanted wanted_;
  Sink sink_;
  std::size_t threads_;  // these two at the start
  std::size_t targets_;
  std::function<void(ThreadId, const Ending&)> endings_;
  std::function<void(const LoopStall&)> stalls_;
  std::vector<bool> starts_up_;     // by id: it was born, or ran exec, in the trace
  std::vector<Interest> interest_;  // these two by id
  std::vector<std::unique_ptr<Follower>> followers_;
  Nanos caught_up_ = 0;
  std::size_t active_ = 0;
};

}  // namespace schedwhy
