#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"

namespace schedwhy {

// An owned file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() { reset(); }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  // Keeps errno, so that a failure can still be reported after the clean-up.
  void reset();

 private:
  int fd_ = -1;
};

struct Unmap {
  std::size_t size = 0;
  void operator()(std::byte* address) const;
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

Result<Mapping> map_shared(int fd, std::size_t size, int protection);

// The errors of these three hold only the system's message, since the caller knows which file it is.
Result<> write_all(int fd, std::string_view bytes);
Result<> read_to_end(int fd, std::string& bytes);
// Fills `bytes` with `size` bytes from `offset`, or with fewer where the file ends.
Result<> read_at(int fd, std::uint64_t offset, std::size_t size, std::string& bytes);

}  // namespace schedwhy
