#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace schedwhy {

// Writes whole lines through a buffer. After an error it writes nothing more.
class Output {
 public:
  explicit Output(int fd) : fd_(fd) {}
  // This one has no file, and keeps everything until `take`.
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

  // Writes bytes of a format that has no lines.
  void write(std::string_view bytes);
  int fd() const { return fd_; }
  bool failed() const { return error_.has_value(); }
  // Writes what is left. It is no error if the reader has closed the pipe.
  Result<> finish();

 private:
  void flush();

  int fd_ = -1;
  std::string buffer_;
  std::optional<Error> error_;
};

}  // namespace schedwhy
