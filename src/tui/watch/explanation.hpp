#pragma once

#include "analysis/history.hpp"
#include "tui/watch/stall_log.hpp"

namespace schedwhy::tui {

Explanation explain_stall(const History& history, const FeedItem& stall);

}  // namespace schedwhy::tui
