#pragma once

#include "analysis/jobs/loop_report.hpp"
#include "cli/reading.hpp"

namespace schedwhy::cli {

struct JobsText {
  std::string path;  // for the command that is suggested next
  std::string job_arguments;
  std::size_t loops = 0;  // how many are shown
};

// `loopless` are the selected threads that have no report.
void write_jobs_text(Output& out, const Reading& reading, const std::vector<LoopReport>& reports,
                     const std::vector<ThreadId>& loopless, const JobsText& options);

}  // namespace schedwhy::cli
