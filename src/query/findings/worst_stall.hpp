#pragma once

#include <memory>

#include "query/findings/keys.hpp"
#include "query/stalls/candidate.hpp"

namespace schedwhy {

// A stall that stands for the like stalls of the threads of one name.
struct WorstStall : FindingKeys {
  StallCandidate candidate;
  std::shared_ptr<const Stall> stall;  // null until `explained`

  // The few of the `ranked` candidates that are worth a finding, in their order.
  static std::vector<WorstStall> choose(const Summary& summary, std::span<const StallCandidate> ranked);
  // Fills in what only the explanation of the candidate tells.
  void explained(Stall explanation);
};

}  // namespace schedwhy
