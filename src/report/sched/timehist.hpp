#pragma once

#include "query/sched/timehist.hpp"
#include "render/output.hpp"

namespace schedwhy {

struct TimehistLayout {
  bool summary_only = false;
  bool state = false;  // It also turns the summary into one of waits.
  bool next = false;
  bool cpu_visual = false;
};

// The rows and the summary of `perf sched timehist`.
Result<> write_timehist(Output& out, const store::TraceFile& file, const Selection& selection,
                        const TimehistQuestion& question, const TimehistLayout& layout);

}  // namespace schedwhy
