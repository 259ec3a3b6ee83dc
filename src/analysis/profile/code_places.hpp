#pragma once

#include <string>
#include <vector>

#include "analysis/profile/profile.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// A function of the program in which a thread ran or waited, from its stacks.
struct CodePlace {
  std::string function = {};              // the innermost of the program's own
  std::string call = {};                  // of the system's libraries, in which it waited
  std::vector<std::string> callers = {};  // the program's own that all its stacks share, innermost first
  std::vector<std::string> stack = {};    // the heaviest, whole, innermost first
  bool preempted = false;
  std::int64_t weight = 0;  // nanoseconds, for a wait
  std::int64_t samples = 0;
  double share = 0;
};

// The heaviest few of a profile, heaviest first. Stacks are grouped by the innermost function that is not the
// kernel's or that of the C and C++ libraries.
std::vector<CodePlace> find_code_places(const TraceOutline& trace, Profile profile);

}  // namespace schedwhy
