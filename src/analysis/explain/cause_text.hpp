#pragma once

#include "analysis/explain/attribution.hpp"

namespace schedwhy {

// One sentence. All else in `cause` must be filled in.
std::string describe_cause(const History& history, ThreadId stalled, const Cause& cause,
                           const Attribution::Sum& sum);

// What to try against it. Empty if there is nothing to say.
std::string advise_on(const History& history, ThreadId stalled, const Cause& cause,
                      const Attribution::Sum& sum);

}  // namespace schedwhy
