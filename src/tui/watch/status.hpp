#pragma once

#include "query/browse/browsable_trace.hpp"
#include "tui/widgets.hpp"

namespace schedwhy::tui {

// The top row: what is watched, from which source, and the time.
void draw_header(Canvas& canvas, const BrowsableTrace& browsed, std::string_view subject);

// A paragraph for each of the trace's warnings.
std::vector<Paragraph> warning_paragraphs(const BrowsableTrace& browsed);
// The lines under the header, which say what the source cannot see and give the first few warnings.
std::vector<Paragraph> caveats(const BrowsableTrace& browsed);

std::vector<Paragraph> help_text(const Canvas& canvas, Nanos shortest_stall);

}  // namespace schedwhy::tui
