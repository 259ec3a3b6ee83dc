#include "render/output.hpp"

#include "base/descriptor.hpp"

namespace schedwhy {

void Output::end_line() { write("\n"); }

void Output::write(std::string_view bytes) {
  constexpr std::size_t kFlushFromBytes = 60'000;
  buffer_ += bytes;
  if (buffer_.size() >= kFlushFromBytes && fd_ >= 0) flush();
}

void Output::flush() {
  if (!error_) {
    if (const Result<> written = write_all(fd_, buffer_); !written) error_ = written.error();
  }
  buffer_.clear();
}

Result<> Output::finish() {
  flush();
  if (error_ && error_->code != EPIPE) return system_error("Cannot write the output", error_->code);
  return Ok{};
}

}  // namespace schedwhy
