#pragma once

#include "analysis/index/coder.hpp"
#include "query/stalls/candidate.hpp"

namespace schedwhy {

// How the index holds a candidate.
void code(Coder& coder, StallCandidate& candidate);

}  // namespace schedwhy
