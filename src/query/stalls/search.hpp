#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "query/stalls/freeze_finder.hpp"
#include "query/stalls/stall_finder.hpp"
#include "query/summary.hpp"

namespace schedwhy {

// The thorough search for stalls. It follows every thread's wakers and loop through the whole trace, and so
// takes three to five times as long as the totals do.
class StallSearch {
 public:
  struct Options {
    JobOptions jobs = {};
    std::size_t most = 0;     // the greatest number that `ranked` will be asked for
    std::size_t workers = 0;  // as for `summarize`
  };

  // The summary must outlive the search.
  static Result<StallSearch> run(const store::TraceFile& file, const Summary& summary,
                                 const Options& options);

  // At least the `most` best candidates, by rank and length, and the longest wait of each thread. The list
  // does not depend on the number in the options.
  std::vector<StallCandidate> ranked(const Summary& summary, std::size_t most) const;

 private:
  std::unique_ptr<StallFinder> finder_;
  std::unique_ptr<FreezeFinder> freezes_;
  std::vector<LoopReport> loops_;
  JobOptions jobs_;
};

// What `ranked` returns for `options.most`. It comes from the index if that has it.
Result<std::vector<StallCandidate>> search_for_stalls(const store::TraceFile& file, const Summary& summary,
                                                      const StallSearch::Options& options);

// Whether the wait is how a thread idles, although it is uninterruptible.
bool is_idle_block(const Summary& summary, const IntervalCandidate& wait);

// The longest wait for a core and the longest block of each thread, if they are stalls, longest first. They
// come with the totals.
std::vector<StallCandidate> longest_waits(const Summary& summary);

}  // namespace schedwhy
