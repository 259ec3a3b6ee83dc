#pragma once

#include "cli/command.hpp"
#include "query/jobs.hpp"

namespace schedwhy::cli {

// What the commands that look at loops share.
struct JobArguments {
  // Returns the command's own options, followed by these.
  std::vector<Option> after(std::vector<Option> own);
  Result<JobOptions> options() const;
  // These options as words for a command that we suggest. The text is empty or starts with a space.
  std::string as_typed() const;

  Argument deadline;
  Argument mark;
  Argument marks_are;
  bool infer = false;
};

// The value of --job.
Result<std::int64_t> parse_job_number(const std::string& text);

}  // namespace schedwhy::cli
