#pragma once

#include "export/formats.hpp"

namespace schedwhy::exports {

// A finding or a job, for another tool's viewer to draw above the threads.
struct Annotation {
  ThreadId thread = 0;  // of a job; 0 for a finding
  std::string name;
  TimeRange range;
  std::vector<std::pair<std::string_view, std::int64_t>> figures = {};
};

// Passes each finding to `take`, and then each thread's jobs in order. A thread's jobs do not overlap.
Result<> annotate(const Request& request, const std::function<void(const Annotation&)>& take);

}  // namespace schedwhy::exports
