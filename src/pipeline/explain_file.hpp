#pragma once

#include "analysis/explain/explain.hpp"
#include "analysis/explain/stall_finder.hpp"
#include "analysis/jobs/job_finder.hpp"
#include "store/reader.hpp"

namespace schedwhy {

// Reads only the part of the file that it needs.
Result<Stall> explain_in_file(const store::TraceFile& file, ThreadId thread, TimeRange range,
                              std::optional<JobContext> job = {});

struct StallQuery {
  JobOptions jobs = {};
  bool named = false;  // the user picked the threads
  std::size_t most = 5;
};

struct Explanation {
  std::vector<Stall> stalls;                  // longest first
  Suspect::Rank rank = Suspect::Rank::stall;  // lower where nothing was really held up
};

Result<Explanation> explain_worst(const store::TraceFile& file, const Selection& selection,
                                  const StallQuery& query);
// The job or the interval that each selected thread was in. One that idled is left out, unless all did.
Result<Explanation> explain_moment(const store::TraceFile& file, const Selection& selection,
                                   const StallQuery& query, Nanos time);
// Of each selected thread that has a job of that number.
Result<Explanation> explain_job(const store::TraceFile& file, const Selection& selection,
                                const StallQuery& query, std::int64_t number);

}  // namespace schedwhy
