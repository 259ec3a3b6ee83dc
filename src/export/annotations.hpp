#pragma once

#include "export/formats.hpp"

namespace schedwhy::exports {

// What we have worked out, for a viewer to draw above the threads.
struct Annotation {
  ThreadId thread = 0;  // of a job; 0 for a finding
  std::string name;
  TimeRange range;
  std::vector<std::pair<std::string_view, std::int64_t>> figures = {};
};

// Each finding, then each thread's jobs in order. A thread's jobs do not overlap.
Result<> annotate(const Request& request, const std::function<void(const Annotation&)>& take);

}  // namespace schedwhy::exports
