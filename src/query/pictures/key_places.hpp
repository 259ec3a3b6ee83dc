#pragma once

#include "query/findings.hpp"

namespace schedwhy {

// Where in its code the victim was, and where the thread that it waited for was. Each has its `thread`. One
// without a stack is left out.
std::vector<Place> key_places(const Finding& finding);
// `by` is the thread to look at, if the caller knows one.
std::vector<Place> key_places(const Stall& stall, std::optional<ThreadId> by = {});

}  // namespace schedwhy
