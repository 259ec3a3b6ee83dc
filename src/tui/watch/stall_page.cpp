#include "tui/watch/stall_page.hpp"

#include "report/stalls/stall_text.hpp"

namespace schedwhy::tui {

std::vector<Paragraph> stall_paragraphs(const TraceOutline& trace, const Stall& stall) {
  using Role = StallLine::Role;
  // `explain` indents all lines below the headline by this much, and a page does not.
  constexpr int kIndent = 2;
  constexpr int kAdviceIndent = 5;
  std::vector<Paragraph> page{{}};
  for (const StallLine& line : stall_lines(trace, stall)) {
    const std::string text = line.labelled();
    switch (line.role) {
      case Role::headline: page.push_back({text}); break;
      case Role::verdict: page.insert(page.end(), {{text, kBold}, {}}); break;
      case Role::comparison: page.insert(page.end(), {{}, {text}}); break;
      case Role::advice: page.insert(page.end(), {{}, {text, Style{Colour::green}, kAdviceIndent}}); break;
      default:
        page.push_back({text, line.role == Role::condition ? Style{Colour::yellow} : Style{},
                        static_cast<int>(line.hanging()) - kIndent});
    }
  }
  return page;
}

}  // namespace schedwhy::tui
