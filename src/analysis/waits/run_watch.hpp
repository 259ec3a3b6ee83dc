#pragma once

#include "analysis/waits/queue_watch.hpp"

namespace schedwhy {

// Tells each change of state: released, started, preempted, throttled, slept and exited.
class RunWatch : public QueueWatch {
 public:
  RunWatch(const TraceOutline& trace, const Selection& selection, NoticeSink sink);

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  void tell_leaving(ThreadId id, const ThreadState& was, const Event& cause);
};

}  // namespace schedwhy
