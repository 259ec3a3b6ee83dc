#pragma once

#include <string>

#include "record/session/session_options.hpp"

namespace schedwhy::cli {

// A line on stderr that says how a long job is doing, if that is a terminal and we are in its foreground.
class Progress {
 public:
  // Beside a command's own output, the line keeps to the right edge and leaves the cursor alone.
  explicit Progress(bool beside_command) : beside_command_(beside_command) {}
  Progress(const Progress&) = delete;
  ~Progress() { erase(); }

  // Whether it is time to draw again.
  bool is_due();
  void draw(const std::string& text);
  void erase();

 private:
  bool beside_command_;
  Nanos next_update_ = 0;
  std::size_t drawn_width_ = 0;
};

// The progress line of a recording.
class RecordingProgress final : public ProgressDisplay {
 public:
  explicit RecordingProgress(bool beside_command) : beside_command_(beside_command), line_(beside_command) {}

  void update(Nanos start, const EventCounts& counts, std::uint64_t bytes_written) override;
  void erase() override { line_.erase(); }

 private:
  bool beside_command_;
  Progress line_;
};

}  // namespace schedwhy::cli
