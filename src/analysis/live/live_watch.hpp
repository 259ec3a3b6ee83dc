#pragma once

#include "analysis/live/live_selection.hpp"
#include "state/tracker.hpp"

namespace schedwhy {

// Runs an observer such as QueueWatch on the batches of a capture:
//
//   LiveWatch<QueueWatch> watch(info, Filter(), QueueWatch::Options(), [](const Notice& notice) { ... });
//   source.poll([&](const Batch& batch) { watch.add(batch); return Ok{}; });
template <class Watch>
class LiveWatch {
 public:
  // The Watch's constructor gets the outline, the selection, and then `more`.
  template <class... More>
  LiveWatch(const TraceInfo& info, Filter filter, More&&... more)
      : selection_(info, std::move(filter)),
        watch_(selection_.outline(), selection_.selection(), std::forward<More>(more)...),
        tracker_(info.cpu_slots, watch_) {
    watch_.follow(tracker_.threads, tracker_.cores);
  }
  LiveWatch(const LiveWatch&) = delete;

  void add(const Batch& batch) {
    selection_.see(batch);
    tracker_.reserve_threads(selection_.outline().threads.size());
    tracker_.apply(batch);
    watch_.pass_time(batch.watermark);
  }
  // Call it after the last batch.
  void finish() { watch_.finish(selection_.outline().range.end); }

  LiveSelection& live_selection() { return selection_; }
  Watch& watch() { return watch_; }

 private:
  LiveSelection selection_;
  Watch watch_;
  Tracker<Watch> tracker_;
};

}  // namespace schedwhy
