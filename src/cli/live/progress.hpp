#pragma once

#include "store/trace_writer.hpp"

namespace schedwhy::cli {

// A line on stderr that says how a long job is doing, if that is a terminal and we are in its foreground.
class Progress {
 public:
  // Beside a command's own output, the line keeps to the right edge and leaves the cursor alone.
  explicit Progress(bool beside_command) : beside_command_(beside_command) {}
  Progress(const Progress&) = delete;
  ~Progress() { erase(); }

  void update(Nanos start, const TraceWriter& writer);
  // Whether it is time to draw again.
  bool is_due();
  void draw(const std::string& text);
  void erase();

 private:
  bool beside_command_;
  Nanos next_update_ = 0;
  std::size_t drawn_width_ = 0;
};

}  // namespace schedwhy::cli
