#include "tui/widgets.hpp"

#include <array>
#include <climits>
#include <cstdlib>

#include "render/terminal.hpp"

namespace schedwhy::tui {
namespace {

void drop_character(std::string& text, bool last) {
  const auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  if (last) {
    while (!text.empty() && continues(text.back())) text.pop_back();
    if (!text.empty()) text.pop_back();
  } else if (!text.empty()) {
    text.erase(text.begin(), std::find_if_not(text.begin() + 1, text.end(), continues));
  }
}

}  // namespace

std::pair<int, int> draw_rule(Canvas& canvas, int row, std::string_view title, std::string_view note,
                              bool focused) {
  canvas.fill(row, 0, canvas.width(), {U'─', kDim});
  const int left = canvas.write(row, 0, std::string(title) + " ", focused ? kAccent : kBold);
  if (note.empty() || left + width_of(note) + 1 > canvas.width()) return {left, canvas.width()};
  return {left, canvas.write_right(row, canvas.width(), " " + std::string(note), kDim)};
}

void draw_hints(Canvas& canvas, std::span<const KeyHint> hints) {
  const int row = canvas.height() - 1;
  int column = 0;
  for (const KeyHint& hint : hints) {
    if (column + width_of(hint.key) + 1 + width_of(hint.action) > canvas.width()) break;
    column = canvas.write(row, column, hint.key, kAccent);
    column = canvas.write(row, column + 1, hint.action) + 2;
  }
}

bool Page::press(Key key) {
  if (key == key::kHome || key == 'g') scroller_.select(0);
  go_to_end_ = key == key::kEnd || key == 'G';
  scroller_.scroll(key == ' ' ? key::kPageDown : key);
  return key != key::kEscape && key != key::kEnter && key != 'q' && key != '?';
}

void Page::draw(Canvas& canvas, Band band) {
  constexpr int kLongestLine = 110;
  std::vector<Paragraph> lines;
  for (const Paragraph& paragraph : paragraphs_) {
    for (std::string& line :
         wrap(paragraph.text, std::clamp(canvas.width() - 1, 1, kLongestLine), paragraph.hanging))
      lines.push_back({std::move(line), paragraph.style});
  }
  scroller_.fit(static_cast<int>(lines.size()), band.height - 1);
  if (std::exchange(go_to_end_, false)) scroller_.select(INT_MAX);
  draw_rule(canvas, band.top, title_, scroller_.position(), true);
  for (int i = scroller_.first(); i < scroller_.end(); ++i)
    canvas.write(band.top + 1 + i - scroller_.first(), 1, lines[i].text, lines[i].style);
  static constexpr std::array<KeyHint, 2> kHints{{{"Esc", "back"}, {"↑↓", "scroll"}}};
  draw_hints(canvas, kHints);
}

Prompt::Outcome Prompt::press(Key key) {
  constexpr Key kControlU = 0x15;
  if (key == key::kEnter) return Outcome::accepted;
  if (key == key::kEscape) return Outcome::cancelled;
  if (key == kControlU) answer_.clear();
  if (key == key::kBackspace) drop_character(answer_, true);
  if (key >= ' ' && key < key::kUp && answer_.size() < PATH_MAX) {
    std::array<char, MB_LEN_MAX> bytes{};
    answer_.append(bytes.data(), std::max(wctomb(bytes.data(), static_cast<wchar_t>(key)), 0));
  }
  return Outcome::open;
}

void Prompt::draw(Canvas& canvas) const {
  const int row = canvas.height() - 1;
  const int start = canvas.write(row, 0, question_ + " ", kAccent);
  std::string tail = answer_;
  while (!tail.empty() && start + width_of(tail) >= canvas.width()) drop_character(tail, false);
  canvas.put(row, canvas.write(row, start, tail), {' ', kSelected});
}

}  // namespace schedwhy::tui
