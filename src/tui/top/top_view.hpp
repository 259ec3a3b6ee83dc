#pragma once

#include <optional>
#include <utility>

#include "process/monitor.hpp"
#include "tui/top/column_chooser.hpp"
#include "tui/widgets.hpp"

namespace schedwhy::tui {

// The screen of `top`.
class TopView {
 public:
  explicit TopView(process::Monitor& monitor) : monitor_(monitor) {}

  Result<> refresh();
  Result<> press(Key key);
  void draw(Canvas& canvas);
  // The message stays on the last row until the next key.
  void tell(std::string message) { message_ = std::move(message); }

  bool closed() const { return closed_; }
  bool take_wish_to_refresh() { return std::exchange(wants_refresh_, false); }
  std::optional<std::uint32_t> take_process_to_watch() { return std::exchange(to_watch_, std::nullopt); }

 private:
  enum class Question { filter, user, delay };

  void act_on(Key key);
  void ask(Question question, std::string text, std::string answer);
  Result<> take_answer(const std::string& answer);
  void sort_by(std::string_view column);
  void move_sort(int by);
  void find_selected();
  int draw_summary(Canvas& canvas) const;
  void draw_tasks(Canvas& canvas, Band band);
  process::TaskColumns columns_that_fit(int width) const;

  process::Monitor& monitor_;
  Scroller scroller_;
  // Once the user has moved the selection, it follows its task through the changing order.
  std::optional<std::uint32_t> selected_tid_;
  process::TaskColumns drawn_;
  std::optional<Page> help_;
  std::optional<ColumnChooser> chooser_;
  std::optional<Prompt> prompt_;
  Question question_ = Question::filter;
  std::string message_;
  std::optional<std::uint32_t> to_watch_;
  bool wants_refresh_ = false;
  bool closed_ = false;
};

}  // namespace schedwhy::tui
