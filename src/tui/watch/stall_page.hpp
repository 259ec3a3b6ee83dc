#pragma once

#include "query/stalls/stall.hpp"
#include "tui/widgets.hpp"

namespace schedwhy::tui {

// Lays out the lines that `explain` prints for a stall.
std::vector<Paragraph> stall_paragraphs(const TraceOutline& trace, const Stall& stall);

}  // namespace schedwhy::tui
