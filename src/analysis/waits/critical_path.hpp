#pragma once

#include <array>
#include <span>
#include <unordered_map>

#include "analysis/stalls/site_times.hpp"
#include "analysis/waits/step_kind.hpp"
#include "event/trace_outline.hpp"
#include "state/observer.hpp"

namespace schedwhy {

// Finds the chain of runs and waits that led to the exit of a command. Each living target carries the sums of
// the path that led to its present. A thread that is woken or created takes over those of its waker. So one
// forward pass does it, in memory that does not grow with the events.
class CriticalPath : public Observer {
 public:
  // The time of one group of threads on a path.
  struct Step {
    std::array<Nanos, kStepKinds> by_kind{};
    Nanos beside = 0;  // How long other targets ran while it ran or waited for I/O.

    Nanos in(StepKind kind) const { return by_kind[static_cast<std::size_t>(kind)]; }
    void code(Coder& coder);
  };
  using Path = std::vector<Step>;
  // The time for which the path stays with one thread.
  struct Leg {
    ThreadId thread = 0;
    TimeRange range;
  };

  // `steps` has the step of each thread, below `step_count`. It and `trace` must outlive the path.
  CriticalPath(const TraceOutline& trace, ThreadId root, std::span<const std::uint8_t> steps,
               std::size_t step_count);

  // Makes it remember each change of thread, for `legs`. That takes memory for each wake-up.
  void keep_legs() { turns_.resize(1); }
  // In the order of time. It is empty if the root was not seen to exit, or if there were too many wake-ups.
  std::vector<Leg> legs() const;

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

  // By step. It is empty if the root was not seen to exit.
  const Path& path() const { return ended_; }
  // Where a step spent its time of one kind, on the path or not.
  const SiteTimes& sites_of(std::size_t step, StepKind kind) const {
    return sites_[step][static_cast<std::size_t>(kind)];
  }
  // The time in which several of the command's processes ran at once.
  Nanos parallel_time() const { return parallel_; }
  // It codes only the result.
  void code(Coder& coder);

 private:
  struct Walker {
    Path path;
    Nanos reached = 0;
    Nanos all_running = 0;   // as it was at `reached`
    std::uint32_t turn = 0;  // its last one
  };
  // A path comes to a thread.
  struct Turn {
    Nanos time = 0;
    ThreadId thread = kIdle;
    std::uint32_t before = 0;
  };

  void advance_clock(Nanos time);
  void put_on_core(CpuId cpu, ThreadId id);
  void extend(ThreadId id, Walker& walker, StepKind kind, Nanos until);
  void note_turn(ThreadId id, Walker& walker);
  bool follow_waker(ThreadId id, Walker& walker, ThreadId waker, Nanos time);

  const TraceOutline& trace_;
  ThreadId root_;
  std::span<const std::uint8_t> steps_;
  std::unordered_map<ThreadId, Walker> walkers_;
  std::vector<std::array<SiteTimes, kStepKinds>> sites_;
  Path ended_;
  bool root_exits_ = false;
  std::vector<Turn> turns_;  // Empty unless legs are kept. The first stands for none.
  Turn exit_;

  std::vector<ThreadId> on_core_;                      // a target, or kIdle
  std::unordered_map<std::uint32_t, int> running_of_;  // the processes that are on a core now
  Nanos running_ = 0;                                  // how many targets are
  Nanos clock_ = 0;
  Nanos all_running_ = 0;  // the running time of all targets up to `clock_`
  Nanos parallel_ = 0;
};

}  // namespace schedwhy
