#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace schedwhy {

// Buffered writing of whole lines. After an error it writes nothing more.
class Output {
 public:
  explicit Output(int fd) : fd_(fd) {}
  // One that keeps everything, until `take`.
  Output() = default;
  std::string take() { return std::move(buffer_); }

  Output& operator<<(std::string_view text) {
    buffer_ += text;
    return *this;
  }
  Output& operator<<(char c) {
    buffer_ += c;
    return *this;
  }
  void end_line();
  void line(std::string_view text = {}) { (*this << text).end_line(); }

  // For a format that has no lines.
  void write(std::string_view bytes);
  int fd() const { return fd_; }
  bool failed() const { return error_.has_value(); }
  // A reader that has gone away is no error.
  Result<> finish();

 private:
  void flush();

  int fd_ = -1;
  std::string buffer_;
  std::optional<Error> error_;
};

}  // namespace schedwhy
