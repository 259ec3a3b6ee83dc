#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace schedwhy {

// Writes lines for a reader that may stall. A thread of its own does the writing, since the descriptor is
// shared with other programs and must stay blocking. Each write is whole lines, and small enough for a pipe
// to keep it apart from theirs.
class LineOutput {
 public:
  // The most that is kept for a slow reader: some seconds of lines from a busy machine.
  static constexpr std::size_t kCapacity = 4 << 20;

  static Result<LineOutput> open(int fd);
  LineOutput(LineOutput&&) noexcept = default;
  // Lines that are not written by now are dropped.
  ~LineOutput();

  // Whether the reader is less than kCapacity behind. If not, the caller should drop its lines and count
  // them.
  bool has_room() const;
  // One or more lines, without the last newline.
  void add(std::string_view line);
  // Hands what was added to the thread.
  void flush();

  bool drained() const;
  // Lines that were added, and are not written yet.
  std::int64_t unwritten() const;
  // The errno of a failed write, after which nothing more is written. 0 for none.
  int failure() const;

 private:
  struct Shared;

  LineOutput() = default;
  static void write_until_closed(int fd, const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
  std::string added_;
};

}  // namespace schedwhy
