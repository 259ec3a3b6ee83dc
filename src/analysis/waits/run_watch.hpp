#pragma once

#include "analysis/waits/queue_watch.hpp"

namespace schedwhy {

// Reports each change of a thread's state: released, started, preempted, throttled, slept and exited.
class RunWatch : public QueueWatch {
 public:
  RunWatch(const TraceOutline& trace, const Selection& selection, NoticeSink sink);

  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause);

 private:
  void report_leaving(ThreadId id, const ThreadState& was, const Event& cause);
};

}  // namespace schedwhy
