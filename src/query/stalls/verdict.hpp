#pragma once

#include "analysis/stalls/open_spans.hpp"
#include "analysis/stalls/stall_analysis.hpp"
#include "query/stalls/stall.hpp"

namespace schedwhy {

// A thread's time, split by the verdict that each part speaks for. The longest part is the verdict.
class VerdictTimes {
 public:
  // For a caller that knows only the thread's states.
  static VerdictTimes from(const StateTimes& times);

  Nanos& of(Verdict verdict) { return times_[static_cast<std::size_t>(verdict)]; }
  void subtract(const VerdictTimes& other);
  Verdict longest() const;

 private:
  std::array<Nanos, 4> times_{};
};

// Adds the questions whose answers `judge_stall` needs, to say which spans the threads had open.
void ask_for_spans(const StallAnalysis& analysis, SpanNames& spans);

// Turns a finished analysis into a stall with its causes, its verdict and its advice. For a whole job, the
// verdict is on what took longer than in a typical job. `other_speeds` is as for `judge_core_speed`.
Stall judge_stall(const TraceOutline& trace, const StallRequest& request, const StallAnalysis& analysis,
                  const SpanNames& spans, std::span<const RunSpeed> other_speeds, StallCode code = {});

}  // namespace schedwhy
