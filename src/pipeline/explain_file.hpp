#pragma once

#include "analysis/explain/explain.hpp"
#include "analysis/explain/stall_finder.hpp"
#include "analysis/jobs/job_finder.hpp"
#include "pipeline/explain_stalls.hpp"

namespace schedwhy {

struct StallQuery {
  JobOptions jobs = {};
  bool named = false;  // the user picked the threads
  std::size_t most = 5;
};

// What a query picks, for explain_stalls.
struct ChosenStalls {
  std::vector<StallRequest> stalls;           // longest first
  Suspect::Rank rank = Suspect::Rank::stall;  // lower where nothing was really held up
  bool needs_advice = true;                   // not for waits that are short or idle
};

Result<ChosenStalls> choose_worst(const store::TraceFile& file, const Selection& selection,
                                  const StallQuery& query);
// The job or the interval that each selected thread was in. One that idled is left out, unless all did.
Result<ChosenStalls> choose_moment(const store::TraceFile& file, const Selection& selection,
                                   const StallQuery& query, Nanos time);
// Of each selected thread that has a job of that number.
Result<ChosenStalls> choose_job(const store::TraceFile& file, const Selection& selection,
                                const StallQuery& query, std::int64_t number);

}  // namespace schedwhy
