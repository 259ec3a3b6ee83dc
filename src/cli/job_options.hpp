#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "cli/command.hpp"

namespace schedwhy::cli {

// What the commands that look at loops share.
struct JobArguments {
  // The command's own options, then these.
  std::vector<Option> after(std::vector<Option> own);
  Result<JobOptions> options() const;
  // For a command that is suggested next. Empty, or starts with a space.
  std::string as_typed() const;

  Argument deadline;
  Argument mark;
  Argument marks_are;
  bool infer = false;
};

// The value of --job.
Result<std::int64_t> parse_job_number(const std::string& text);

}  // namespace schedwhy::cli
