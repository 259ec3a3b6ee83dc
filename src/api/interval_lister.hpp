#pragma once

#include <unordered_map>

#include "analysis/selection.hpp"
#include "analysis/totals/totals.hpp"
#include "api/vocabulary.hpp"
#include "state/observer.hpp"

namespace schedwhy::api {

// Hands each interval of a trace's selected threads to the caller's visitor as it ends, and keeps none.
class IntervalLister : public Observer {
 public:
  IntervalLister(const TraceOutline& trace, const Selection& selection, schedwhy_interval_fn visit,
                 void* user);

  void on_event(const Event& event, const Batch& batch);
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);
  void on_core(CpuId cpu, ThreadId holder, Nanos start, Nanos end);
  void on_queue(CpuId cpu, ThreadId id, Nanos time, int change);
  bool satisfied(Nanos /*time*/) const { return stopped_; }

 private:
  struct Waiter {
    ThreadId id = 0;
    Nanos since = 0;  // the waiting before this has been put down to a holder
  };
  struct Lane {
    std::vector<Waiter> waiters;
    ThreadId holder = kUnseen;
    ThreadId incoming = kUnseen;  // by the event under way
  };

  void credit(Waiter& waiter, ThreadId holder, Nanos time);
  ThreadId take_longest_holder(ThreadId id);

  const TraceOutline& trace_;
  const Selection& selection_;
  schedwhy_interval_fn visit_;
  void* user_;
  bool stopped_ = false;
  std::vector<Lane> lanes_;
  std::vector<std::int32_t> last_cpus_;           // by id
  std::unordered_map<ThreadId, SmallSums> held_;  // by waiter, then by holder
};

}  // namespace schedwhy::api
