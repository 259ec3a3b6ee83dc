#pragma once

#include "analysis/jobs/sleep.hpp"

namespace schedwhy {

// The period and jitter of a loop, from its releases.
class Cadence {
 public:
  // Updates the loop, and gives each job its deadline.
  void add(std::span<Job> jobs, std::optional<Nanos> deadline, Loop& loop);

 private:
  std::vector<Nanos> recent_;  // times between releases
  std::optional<Nanos> last_release_;
  double usual_sum_ = 0;
  double usual_count_ = 0;
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
  std::int64_t waits_ = 0;
};

}  // namespace schedwhy
