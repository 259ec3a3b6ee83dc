#pragma once

#include "query/warnings.hpp"

namespace schedwhy {

// It starts in lower case, so that it can follow "warning: ", and may hold untrusted names.
std::string warning_text(const TraceOutline& trace, const Warning& warning);
// One text for each of `find_warnings`.
std::vector<std::string> warning_texts(const TraceOutline& trace);

// Like `warning_text`, but for a live capture. It never points to a command that needs a file.
std::string live_warning_text(const TraceOutline& trace, const Warning& warning);
// The losses of a capture that was watched and not saved.
std::vector<std::string> live_warning_texts(const TraceOutline& trace);

// "none lost", "at least 12 events lost" or "losses unknown".
std::string describe_losses(const TraceOutline& trace);

// What the figures of a weaker source mean. Empty for a source that sees everything.
std::string describe_blind_spots(const TraceInfo& info);
// The same in a short line or two, with advice, for a view that has little room.
std::vector<std::string> brief_blind_spots(const TraceInfo& info);
// A caution to show beside explanations. Empty for a source that records who woke a thread.
std::string describe_inferred_wakers(const TraceInfo& info);

}  // namespace schedwhy
