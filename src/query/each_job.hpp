#pragma once

#include <functional>
#include <memory>

#include "query/jobs.hpp"
#include "query/slow_jobs/job_contrast.hpp"

namespace schedwhy {

struct JobsQuestion {
  static constexpr std::size_t kLoopsInText = 5;  // each takes about a screen

  JobOptions jobs = {};
  std::size_t worst = 1;   // how many of each loop's longest jobs its report holds, or 0 for all of them
  bool every_job = false;  // whether `for_each_job` will be called
  LoopReports::Scope scope = LoopReports::Scope::pools;
  bool only_missed = false;    // of the worst jobs, and of those that are handed over
  std::size_t contrasted = 0;  // so many of the first loops get their slow jobs compared with the median ones
};

// The answer to `jobs`. A trace can have millions of jobs, so most of them wait in a scratch file until they
// are handed over.
class JobList {
 public:
  static Result<JobList> ask(const store::TraceFile& file, const Selection& selection,
                             const JobsQuestion& question);

  // Ranked as by `find_jobs`.
  const std::vector<LoopReport>& loops() const { return loops_; }
  const std::vector<ThreadId>& threads_without_loop() const { return threads_without_loop_; }
  // For one of `loops`. It is null if that has too few jobs, or was not asked for.
  const JobContrast* slow_jobs_of(const LoopReport& loop) const;
  // The jobs of one of `loops`, in time order. The question must have had `every_job`.
  Result<> for_each_job(const LoopReport& loop, const std::function<void(const NumberedJob&)>& take) const;

 private:
  class Spool;
  JobList() = default;
  Result<> contrast(const store::TraceFile& file, std::size_t most_loops);

  std::vector<LoopReport> loops_;
  std::vector<ThreadId> threads_without_loop_;
  std::map<LoopKey, JobContrast> slow_jobs_;
  std::shared_ptr<Spool> spool_;
};

// Hands over every job of the selected threads, loop by loop and thread by thread.
Result<> for_each_job(const store::TraceFile& file, const Selection& selection, const JobOptions& options,
                      const std::function<void(const Loop&, const NumberedJob&)>& take,
                      LoopReports::Scope scope = LoopReports::Scope::threads);

// Whether the loops must be inferred from the sleeps, which takes a trace with switches.
inline bool jobs_need_switches(const TraceOutline& trace, const JobOptions& options) {
  return trace.counts.marks == 0 || options.ignore_marks;
}

}  // namespace schedwhy
