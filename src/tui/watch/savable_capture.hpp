#pragma once

#include "query/browse/browsable_capture.hpp"
#include "record/recent_trace.hpp"
#include "record/saving/window_saving.hpp"

namespace schedwhy::tui {

// Also keeps the events of the time that can be browsed, so that the user can save them as a trace.
class SavableCapture final : public BrowsableCapture {
 public:
  SavableCapture(const TraceInfo& info, Nanos shortest_stall, SaveWindow saving);

  void add(const Batch& batch) override;
  void set_end(Nanos end) override;
  void set_paused(bool paused) override;

  // Returns the length of the trace. During a pause, it ends where the pause began.
  Result<Nanos> save(const std::string& path);

 private:
  SaveWindow saving_;
  RecentTrace recent_;
  std::optional<RecentWindow> at_pause_;
};

}  // namespace schedwhy::tui
