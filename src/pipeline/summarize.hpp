#pragma once

#include "analysis/jobs/job_finder.hpp"
#include "analysis/summary.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct SummaryOptions {
  bool findings = true;
  std::size_t workers = 0;  // 0: as many as are worth it
  JobOptions jobs = {};     // for the finding about missed deadlines
};

Result<Summary> summarize(const store::TraceFile& file, const Selection& selection,
                          SummaryOptions options = {});

}  // namespace schedwhy
