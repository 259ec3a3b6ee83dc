#pragma once

#include <span>
#include <string>

#include "tui/canvas.hpp"
#include "tui/scroller.hpp"

// Small parts that any view needs.

namespace schedwhy::tui {

constexpr Style kAccent{.colour = Colour::cyan, .bold = true};

// A line across the screen with a title at its left and a note at its right. Returns the columns between.
std::pair<int, int> draw_rule(Canvas& canvas, int row, std::string_view title, std::string_view note,
                              bool focused);

struct KeyHint {
  std::string_view key;
  std::string_view action;
};
// Draws as many hints as fit on the last row.
void draw_hints(Canvas& canvas, std::span<const KeyHint> hints);

struct Paragraph {
  std::string text;  // untrusted
  Style style = {};
  int hanging = 0;
};

// Text that covers the view until it is closed.
class Page {
 public:
  Page(std::string title, std::vector<Paragraph> paragraphs, bool start_at_end = false)
      : title_(std::move(title)), paragraphs_(std::move(paragraphs)), go_to_end_(start_at_end) {}

  // Returns whether it stays open.
  bool press(Key key);
  void draw(Canvas& canvas, Band band);

 private:
  std::string title_;
  std::vector<Paragraph> paragraphs_;
  bool go_to_end_;
  Scroller scroller_;
};

// A question on the last row, and the answer that is being typed.
class Prompt {
 public:
  enum class Outcome { open, accepted, cancelled };

  Prompt(std::string question, std::string answer)
      : question_(std::move(question)), answer_(std::move(answer)) {}

  const std::string& answer() const { return answer_; }
  Outcome press(Key key);
  void draw(Canvas& canvas) const;

 private:
  std::string question_;
  std::string answer_;
};

}  // namespace schedwhy::tui
