#pragma once

#include "analysis/index/coder.hpp"
#include "analysis/jobs/job_finder.hpp"
#include "analysis/jobs/job_times.hpp"
#include "analysis/jobs/loop_report.hpp"

// How the index holds jobs and loops.

namespace schedwhy {

void code(Coder& coder, JobOptions& options);
void code(Coder& coder, Job& job);
void code(Coder& coder, NumberedJob& numbered);
void code(Coder& coder, LoopStall& stall);
void code(Coder& coder, LoopReport& report);
void code(Coder& coder, JobTimes& times);

}  // namespace schedwhy
