#pragma once

#include "query/warnings.hpp"

namespace schedwhy {

// It starts in lower case, so that it can follow "warning: ", and may hold untrusted names.
std::string warning_text(const TraceOutline& trace, const Warning& warning);
// One text for each of `find_warnings`.
std::vector<std::string> warning_texts(const TraceOutline& trace);

// "none lost", "at least 12 events lost" or "losses unknown".
std::string describe_losses(const TraceOutline& trace);

// What the figures of a weaker source mean. Empty for a source that sees everything.
std::string describe_blind_spots(const TraceInfo& info);

}  // namespace schedwhy
