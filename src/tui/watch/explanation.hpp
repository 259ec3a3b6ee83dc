#pragma once

#include "event/trace_outline.hpp"
#include "query/stalls/stall.hpp"
#include "tui/watch/stall_log.hpp"

namespace schedwhy::tui {

// A few words for the feed, and all of it for a page.
StallText put_in_words(const TraceOutline& trace, const Stall& stall);

}  // namespace schedwhy::tui
