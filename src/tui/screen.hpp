#pragma once

#include <memory>
#include <vector>

#include "base/time.hpp"
#include "tui/canvas.hpp"
#include "tui/keys.hpp"

namespace schedwhy::tui {

// The terminal on stdout, for as long as this lives. It follows resizes, steps aside for Ctrl-Z, and gives
// the terminal back on a fatal signal. It has descriptors of its own, so the standard ones may be redirected.
class Screen {
 public:
  // Whether stdout is a terminal that can move its cursor, and we may read its keys.
  static bool available();
  static Result<std::unique_ptr<Screen>> open();
  ~Screen();

  // When one of these is readable, call `take_keys`.
  std::vector<int> descriptors() const;
  // It never waits for a key. After Ctrl-Z, though, it returns only when the job is in the foreground again.
  std::vector<Key> take_keys();
  // This one waits, and is for a view that has no other descriptors to poll.
  std::vector<Key> wait_for_keys(Nanos timeout);

  // False while the terminal has not taken the frames before, so that `show` might have to wait.
  bool keeps_up() const;
  Canvas blank() const;
  // Sends what differs from the frame before.
  void show(const Canvas& canvas);

 private:
  struct Parts;

  Screen();
  void suspend();
  void start_afresh();

  std::unique_ptr<Parts> parts_;
};

}  // namespace schedwhy::tui
