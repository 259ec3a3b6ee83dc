#pragma once

#include <termios.h>

#include "support/process.hpp"

namespace schedwhy::test {

// A real terminal with a shell in it, on a tmux server of its own. The shell is one that never repairs the
// terminal after a program. A wait that comes to nothing throws, with what was on screen.
class Tmux {
 public:
  // `bin` in the folder comes first in the shell's PATH.
  Tmux(std::string folder, int width, int height);
  Tmux(const Tmux&) = delete;
  ~Tmux();

  // Types a command line, after which the shell prints "status=N".
  void start(const std::string& command) const;
  // As tmux names them: "q", "Enter", "C-z". Any other word is typed.
  void press(const Words& keys) const;
  void resize(int width, int height) const;
  // The leader of the job in the foreground.
  pid_t job() const;

  std::string screen() const { return tmux({"capture-pane", "-p"}); }
  std::string screen_with_styles() const { return tmux({"capture-pane", "-pe"}); }
  std::string scrollback() const { return tmux({"capture-pane", "-pJ", "-S", "-"}); }
  // Each returns the screen. The patterns are POSIX extended, and match within a line.
  std::string wait_for(const std::string& pattern) const;
  std::string wait_for_no(const std::string& pattern) const;
  std::string wait_until(const std::function<bool(const std::string&)>& holds, const std::string& what) const;
  // Its own screen, a cursor, plain keys and the modes that the shell started with.
  bool is_restored() const;

 private:
  std::string tmux(const Words& words) const;
  std::string property(const std::string& format) const;
  termios modes() const;

  std::string folder_;
  termios first_modes_{};
};

// The first line that matches, or nothing.
std::string line_with(const std::string& screen, const std::string& pattern);

}  // namespace schedwhy::test
