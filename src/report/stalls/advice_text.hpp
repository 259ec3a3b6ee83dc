#pragma once

#include "query/stalls/stall.hpp"

namespace schedwhy {

// One sentence for each piece of the stall's advice. They hold untrusted names.
std::vector<std::string> advice_texts(const TraceOutline& trace, const Stall& stall);

}  // namespace schedwhy
