#pragma once

#include <array>

#include "event/trace_outline.hpp"
#include "tui/canvas.hpp"

namespace schedwhy::tui {

// Gives each thread a colour for good, and a letter of its own for at least as long as it stays on screen.
class Lettering {
 public:
  static constexpr char kNone = '*';

  struct Claim {
    ThreadId id = 0;
    bool minor = false;  // it may not take one of the last letters
  };
  // For each frame, with the threads on screen, the most deserving first.
  void assign(const TraceOutline& trace, const std::vector<Claim>& claims);

  char letter(ThreadId id) const;
  // None for a thread that was never on screen.
  Colour colour(ThreadId id) const { return id < colours_.size() ? colours_[id] : Colour::none; }

 private:
  struct Owner {
    ThreadId id = kIdle;
    std::uint64_t last_frame = 0;
  };

  void assign_colours(const std::vector<Claim>& claims);

  std::array<Owner, 26> owners_;
  std::vector<Colour> colours_;  // by id
  std::uint64_t frame_ = 0;
};

}  // namespace schedwhy::tui
