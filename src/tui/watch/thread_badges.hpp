#pragma once

#include <array>

#include "event/trace_outline.hpp"
#include "tui/canvas.hpp"

namespace schedwhy::tui {

// A thread that is on screen, and so needs a badge.
struct BadgeRequest {
  ThreadId id = 0;
  bool minor = false;  // the last few letters are kept for threads that are not minor
};

// A badge is a letter on a colour, which stands for a thread in the lanes. A thread keeps its colour for
// good, and its letter for at least as long as it stays on screen.
class ThreadBadges {
 public:
  static constexpr char kNone = '*';

  // Call it for each frame. When letters run out, the first requests get them.
  void assign(const TraceOutline& trace, const std::vector<BadgeRequest>& requests);

  char letter(ThreadId id) const;
  // A thread that was never on screen has Colour::none.
  Colour colour(ThreadId id) const { return id < colours_.size() ? colours_[id] : Colour::none; }

 private:
  struct Owner {
    ThreadId id = kIdle;
    std::uint64_t last_frame = 0;
  };

  void assign_colours(const std::vector<BadgeRequest>& requests);

  std::array<Owner, 26> owners_;
  std::vector<Colour> colours_;  // by id
  std::uint64_t frame_ = 0;
};

}  // namespace schedwhy::tui
