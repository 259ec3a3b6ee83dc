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
  // `more` follows the outline and the selection in the arguments of the Watch's constructor.
  template <class... More>
  LiveWatch(const TraceInfo& info, Filter filter, More&&... more)
      : scene_(info, std::move(filter)),
        watch_(scene_.outline(), scene_.selection(), std::forward<More>(more)...),
        tracker_(info.cpu_slots, watch_) {
    watch_.follow(tracker_.threads, tracker_.cores);
  }
  LiveWatch(const LiveWatch&) = delete;

  void add(const Batch& batch) {
    scene_.see(batch);
    tracker_.reserve_threads(scene_.outline().threads.size());
    tracker_.apply(batch);
    watch_.pass_time(batch.watermark);
  }
  // After the last batch.
  void finish() { watch_.finish(scene_.outline().range.end); }

  LiveSelection& scene() { return scene_; }
  Watch& watch() { return watch_; }

 private:
  LiveSelection scene_;
  Watch watch_;
  Tracker<Watch> tracker_;
};

}  // namespace schedwhy
