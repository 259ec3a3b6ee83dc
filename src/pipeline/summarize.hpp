#pragma once

#include "analysis/summary.hpp"
#include "store/reader.hpp"

namespace schedwhy {

struct SummaryOptions {
  bool findings = true;
  std::size_t workers = 0;  // 0: as many as are worth it
};

Result<Summary> summarize(const store::TraceFile& file, const Selection& selection,
                          SummaryOptions options = {});

}  // namespace schedwhy
