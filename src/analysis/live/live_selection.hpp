#pragma once

#include "analysis/selection.hpp"
#include "event/event.hpp"

namespace schedwhy {

// Applies a filter to a running capture. A thread is tested again whenever an event says more about it.
class LiveSelection {
 public:
  // The filter's `from` and `to` are not used.
  LiveSelection(const TraceInfo& info, Filter filter);

  // Call it before any tracker sees the batch.
  void see(const Batch& batch);
  void set_end(Nanos end) { selection_.window.end = end; }
  // The recorder and the processes that it starts are left out, unless they are targets. This exempts the
  // recorded command.
  void set_command(std::uint32_t pid) { command_ = pid; }

  const TraceOutline& outline() const { return outline_; }
  const Selection& selection() const { return selection_; }
  bool has_matched() const { return has_matched_; }

 private:
  bool wants(ThreadId id) const;

  Filter filter_;
  TraceOutline outline_;
  Selection selection_;
  std::vector<bool> ours_;  // by id: it is the recorder, or was started by it
  std::uint32_t command_ = 0;
  bool has_matched_ = false;
};

}  // namespace schedwhy
