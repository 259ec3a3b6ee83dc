#pragma once

#include "analysis/jobs/sleep.hpp"

namespace schedwhy {

// Estimates the period and the jitter of a loop from the times between its releases.
class PeriodEstimator {
 public:
  // Updates the loop, and gives each job its deadline.
  void add(std::span<Job> jobs, std::optional<Nanos> deadline, Loop& loop);

 private:
  std::vector<Nanos> recent_;  // the latest gaps between releases
  std::optional<Nanos> last_release_;
  // The sum and the number of the usual gaps, whose mean is the period.
  double usual_sum_ = 0;
  double usual_count_ = 0;
  // The number of all gaps, their mean and their squared deviations from it, which give the jitter.
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
  std::int64_t waits_ = 0;  // the jobs that came after a sleep
};

}  // namespace schedwhy
