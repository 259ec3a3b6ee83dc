#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/selection.hpp"

namespace schedwhy {

// Runs a JobFinder inside a LiveWatch. It follows a thread from the moment at which the thread is selected,
// which may be only after it has got its name.
class LiveJobs : public Observer {
 public:
  LiveJobs(const TraceOutline& trace, const Selection& selection, JobOptions options, JobFinder::Sink sink)
      : trace_(trace),
        selection_(selection),
        finder_(trace, std::move(options), [](ThreadId /*id*/) { return true; }, std::move(sink)) {}

  void set_stall_sink(std::function<void(const LoopStall&)> sink) { finder_.set_stall_sink(std::move(sink)); }

  void follow(const std::vector<ThreadState>& threads, const std::vector<CoreState>& /*cores*/) {
    threads_ = &threads;
  }
  void pass_time(Nanos now) { finder_.catch_up(*threads_, now); }
  void finish(Nanos end) {
    pass_time(end);
    for (ThreadId id = kFirstThread; id < threads_->size(); ++id) finder_.on_lifetime(id, 0, end);
  }

  void on_event(const Event& event, const Batch& batch) {
    if (event.kind != EventKind::mark || follows(event.thread)) finder_.on_event(event, batch);
  }
  void on_interval(ThreadId id, const ThreadState& was, Nanos end, const Event* cause) {
    if (follows(id)) finder_.on_interval(id, was, end, cause);
  }

 private:
  // Kernel threads often wake regularly, but they have no deadlines.
  bool follows(ThreadId id) const { return selection_.has_thread(id) && !trace_.threads[id].kernel; }

  const TraceOutline& trace_;
  const Selection& selection_;
  JobFinder finder_;
  const std::vector<ThreadState>* threads_ = nullptr;
};

}  // namespace schedwhy
