#pragma once

#include <string>
#include <vector>

#include "analysis/profile/profile.hpp"
#include "event/trace_outline.hpp"

namespace schedwhy {

// A function of the program in which a thread ran or waited, from its stacks.
struct CodePlace {
  std::string function = {};              // the innermost function of the program itself
  std::string call = {};                  // the system library's function in which it waited
  std::vector<std::string> callers = {};  // the callers that all its stacks share, innermost first
  std::vector<std::string> stack = {};    // its heaviest stack in full, innermost first
  bool preempted = false;
  std::int64_t weight = 0;  // nanoseconds, for a wait
  std::int64_t samples = 0;
  double share = 0;
};

// Returns the few heaviest places of a profile, heaviest first. Stacks are grouped by their innermost
// function outside the kernel and the C and C++ libraries.
std::vector<CodePlace> find_code_places(const TraceOutline& trace, Profile profile);

}  // namespace schedwhy
