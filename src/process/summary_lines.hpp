#pragma once

#include "process/monitor.hpp"

namespace schedwhy::process {

// The five lines above top's table, as top writes them.
struct SummaryLines {
  static SummaryLines of(const Monitor& monitor);

  std::vector<std::string> above;
  std::vector<std::string> cpus;  // one for each core, if the settings say so
  std::vector<std::string> below;
};

}  // namespace schedwhy::process
