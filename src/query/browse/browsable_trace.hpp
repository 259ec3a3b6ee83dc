#pragma once

#include "analysis/jobs/loop_log.hpp"
#include "query/browse/slot_totals.hpp"
#include "query/browse/stall_log.hpp"
#include "query/warnings.hpp"

namespace schedwhy {

// Answers the questions of a user who zooms and scrolls through a running capture or a file.
class BrowsableTrace {
 public:
  enum class Mode { live, paused, ended, file };

  virtual ~BrowsableTrace() = default;

  virtual Mode mode() const = 0;
  // While paused, everything that could be shown when the pause began stays available.
  virtual void set_paused(bool /*paused*/) {}

  virtual const TraceOutline& trace() const = 0;
  // The part of the trace that can be shown.
  virtual TimeRange available() const = 0;
  virtual const StallLog& stalls() const = 0;
  virtual const LoopLog& loops() const = 0;
  // This is kShortestStall, unless the user chose another.
  virtual Nanos shortest_stall() const = 0;
  virtual std::vector<Warning> warnings() const = 0;

  // The result lasts until the next such call, or until a pause begins or ends.
  virtual Result<SlotTotals*> slots(const SlotGrid& grid, const ThreadChoice& choice) = 0;
  // The stall is cut to the available time. `with_code` is as in ExplainOptions.
  virtual Result<Stall> explain(const StallRequest& request, bool with_code) const = 0;
};

}  // namespace schedwhy
