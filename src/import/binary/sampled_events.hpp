#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "import/foreign_trace.hpp"

namespace schedwhy::imports {

// Big and little cores each have their own event for one thing: "cpu_core/cycles/P" and "cpu_atom/cycles/P".
bool name_the_same_event(std::string_view one, std::string_view other);

// A profile has one unit, so it holds the samples of one event. This counts those of the others.
class OtherSamples {
 public:
  void count(std::string_view event, std::int64_t samples = 1);
  void warn(ForeignTrace& trace, std::string_view profiled) const;

 private:
  std::map<std::string, std::int64_t> by_event_;
};

// Of samples from `--call-graph fp,defer` whose user's part is not in the file.
void warn_of_missing_chains(ForeignTrace& trace, std::int64_t count);

}  // namespace schedwhy::imports
