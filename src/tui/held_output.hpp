#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"

namespace schedwhy::tui {

// Keeps what we and our children write to the terminal while a view is on it, and hands it over afterwards.
// It stands in as a terminal, since a command would buffer its lines for a pipe and lose them when it is
// killed. A thread of ours moves the bytes to an unnamed file, so the command never waits for the view.
class HeldOutput {
 public:
  // Replaces those standard descriptors that are terminals. Stdin becomes /dev/null: the keys are the view's.
  static Result<std::unique_ptr<HeldOutput>> begin();
  ~HeldOutput();

  // Puts the descriptors back and writes out what was held. What children write from now on passes through.
  void release();

  std::uint64_t size() const { return size_; }
  // Returns the end of the output, without escape sequences. It is still untrusted.
  std::vector<std::string> last_lines(std::size_t most_bytes) const;

 private:
  HeldOutput() = default;

  void pump();
  // Returns whether there were any bytes to move.
  bool move_some();
  // Returns how many bytes the user skipped.
  std::uint64_t write_out() const;
  static void write_out_after_crash();

  std::array<Descriptor, 3> originals_;
  Descriptor near_end_;
  Descriptor far_end_;
  Descriptor file_;
  Descriptor stop_;
  std::mutex mutex_;
  bool released_ = false;
  std::atomic<std::uint64_t> size_ = 0;
  std::atomic<std::uint64_t> begin_ = 0;  // what lies before has been given up
  std::uint64_t room_ = 0;                // how much of the file may be kept
  std::uint64_t dropped_ = 0;
  std::thread pump_;
};

}  // namespace schedwhy::tui
