#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Whether two names mean the same event. Big and little cores each have their own name for it, such as
// "cpu_core/cycles/P" and "cpu_atom/cycles/P".
bool name_the_same_event(std::string_view one, std::string_view other);

// A profile holds the samples of only one event, so that its weights have one unit. This counts the samples
// of the other events, for a warning.
class OtherSamples {
 public:
  void count(std::string_view event, std::int64_t samples = 1);
  void warn(ForeignTrace& trace, std::string_view profiled) const;

 private:
  std::map<std::string, std::int64_t> by_event_;
};

// Warns of samples from `--call-graph fp,defer` whose user-space frames are not in the file.
void warn_of_missing_chains(ForeignTrace& trace, std::int64_t count);

}  // namespace schedwhy::imports
