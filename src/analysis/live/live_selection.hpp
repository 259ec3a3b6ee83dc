#pragma once

#include "analysis/selection.hpp"
#include "event/event.hpp"

namespace schedwhy {

// A filter applied to a running capture: a thread is judged again whenever more is learned of it.
class LiveSelection {
 public:
  // The filter's `from` and `to` are not used.
  LiveSelection(const TraceInfo& info, Filter filter);

  // Call it before any tracker sees the batch.
  void see(const Batch& batch);
  void set_end(Nanos end) { selection_.window.end = end; }
  // Unless they are targets, the recorder and all that it starts are left out, but for this process.
  void set_command(std::uint32_t pid) { command_ = pid; }

  const TraceOutline& outline() const { return outline_; }
  const Selection& selection() const { return selection_; }
  bool has_matched() const { return has_matched_; }

 private:
  bool wants(ThreadId id) const;

  Filter filter_;
  TraceOutline outline_;
  Selection selection_;
  std::vector<bool> ours_;  // by id
  std::uint32_t command_ = 0;
  bool has_matched_ = false;
};

}  // namespace schedwhy
