#pragma once

#include "analysis/live/live_watch.hpp"
#include "analysis/waits/queue_watch.hpp"

namespace schedwhy {

// Tells when threads of a running capture wait for a core, for a reader that runs on the watched machine. A
// notice about the recorder's own threads, or about a wake-up that they cause, would lead to another notice
// without end. So those are left out.
class LiveQueueNotices {
 public:
  using Options = QueueWatch::Options;
  using Sink = std::function<void(const TraceOutline&, const Notice&)>;

  LiveQueueNotices(const TraceInfo& info, Filter filter, Options options, Sink sink);

  void add(const Batch& batch);
  // Call it before the last batches.
  void set_end(Nanos end);
  // Call it after them.
  void finish();

 private:
  void pass_on(const Notice& notice);

  Sink sink_;
  LiveWatch<QueueWatch> watch_;
};

}  // namespace schedwhy
