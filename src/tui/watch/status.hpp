#pragma once

#include "tui/watch/footage.hpp"

namespace schedwhy::tui {

// The top row: what is watched, from which source, and the time.
void draw_header(Canvas& canvas, const Footage& footage, std::string_view subject);

// What keeps the picture from being the whole truth: a weak source, losses, damage. A line for each.
std::vector<Paragraph> caveats(const Footage& footage);

std::vector<Paragraph> help_text(const Canvas& canvas, StallLimit limit);

}  // namespace schedwhy::tui
