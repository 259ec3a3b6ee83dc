#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "store/compression.hpp"
#include "store/schema.hpp"

// A column of 32-bit values is stored as four planes, one for each byte of the values. A plane that is all
// zeros is left out.

namespace schedwhy::store {

// This is four times what the writer puts in a chunk. It bounds the memory that a forged chunk can ask for.
constexpr std::size_t kMaxChunkEvents = std::size_t{1} << 18;

class PlaneWriter {
 public:
  void clear();
  void add(std::uint32_t column, std::span<const std::uint32_t> values, Compressor& compressor);
  // The planes stay valid until `clear`.
  const std::vector<Plane>& planes() const { return planes_; }

 private:
  std::vector<Plane> planes_;
  std::deque<std::string> frames_;
  std::string plain_;
};

class PlaneReader {
 public:
  // The buffers are padded, so that this many values can be taken before `overran` must be checked.
  static constexpr std::size_t kSlack = 512;
  // `look_ahead` joins the bytes of this many values at once, so that a sparse column is seldom joined again.
  static constexpr std::size_t kWindow = 2 * kSlack;

  void clear();
  // Returns false if the plane is damaged, is longer than `most`, or has been added before.
  [[nodiscard]] bool add(const Plane& plane, std::size_t most, Decompressor& decompressor);

  void skip(std::size_t count) { at_ += count; }
  std::uint32_t take() {
    const std::size_t at = at_++;
    return bytes_[0][at] | bytes_[1][at] << 8 | bytes_[2][at] << 16 | std::uint32_t{bytes_[3][at]} << 24;
  }
  // Returns the next kSlack values, far faster than `take` would. They stay valid until the next call.
  const std::uint32_t* look_ahead() {
    if (at_ + kSlack > window_end_) fill_window();
    return window_.data() + (at_ + kWindow - window_end_);
  }
  // Skips the values before `next`, which must lie in what `look_ahead` has just returned.
  void skip_to(const std::uint32_t* next) {
    at_ = window_end_ - kWindow + static_cast<std::size_t>(next - window_.data());
  }
  bool overran() const { return at_ > size_; }

 private:
  void fill_window();

  std::array<const std::uint8_t*, 4> bytes_{};
  std::size_t at_ = 0;
  std::size_t size_ = 0;
  std::array<std::string, 4> buffers_;
  std::size_t window_end_ = 0;
  std::array<std::uint32_t, kWindow> window_;
};

}  // namespace schedwhy::store
