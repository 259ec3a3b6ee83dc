#pragma once

#include "cli/job_options.hpp"
#include "cli/reading.hpp"
#include "query/profile.hpp"

namespace schedwhy::cli {

// What `report` and the exports of stacks share.
struct ProfileArguments {
  // Returns the command's own options, followed by these.
  std::vector<Option> after(std::vector<Option> own);
  bool any() const { return off_cpu || wall || job || no_inline; }
  Result<ProfileQuery> query() const;

  JobArguments jobs;
  Argument job;
  bool off_cpu = false;
  bool wall = false;
  bool no_inline = false;
};

}  // namespace schedwhy::cli
