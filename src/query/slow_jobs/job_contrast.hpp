#pragma once

#include "analysis/stalls/conditions.hpp"
#include "query/slow_jobs/job_profile.hpp"

namespace schedwhy {

// Where one group of jobs spends more time than a quicker one. All times are those of the average job.
struct JobContrast {
  struct Side {
    std::int64_t jobs = 0;
    Nanos response = 0;
    std::optional<PageFaults> faults = {};
  };
  struct Difference {
    JobPart part;
    Place place = {};
    Nanos slow = 0;
    std::optional<Nanos> quick = {};  // nothing if too little of the quick jobs' time has a place
    Nanos extra = 0;                  // at least
  };
  // A state that has a good part of the extra time, with the object, function or core that has most of that.
  struct Reason {
    Difference state;
    std::optional<Difference> detail = {};
  };

  Side slow;
  Side quick;
  std::vector<Difference> differences = {};  // of every sort, largest first
  std::vector<Reason> reasons = {};          // largest first
  std::optional<Difference> span = {};       // the innermost with most of the extra time
  std::optional<Difference> core = {};       // where mainly the slow jobs ran
  bool has_more_faults = false;
  std::vector<Condition> hardware = {};  // A slow core or a deep idle state, of the slowest job.

  Nanos extra() const { return slow.response - quick.response; }
  // Whether the slow jobs take longer than any two groups of one loop would.
  bool is_notable() const;
};

JobContrast contrast_jobs(const JobProfile& slow, const JobProfile& quick);

}  // namespace schedwhy
