#pragma once

#include <array>
#include <deque>
#include <vector>

#include "store/compression.hpp"
#include "store/schema.hpp"

// A column of 32-bit values is stored as four planes of bytes. Those that are all zero are left out.

namespace schedwhy::store {

constexpr std::size_t kMaxChunkEvents = std::size_t{1} << 18;

class PlaneWriter {
 public:
  void clear();
  void add(std::uint32_t column, const std::vector<std::uint32_t>& values, Compressor& compressor);
  // They last until `clear`.
  const std::vector<Plane>& planes() const { return planes_; }

 private:
  std::vector<Plane> planes_;
  std::deque<std::string> frames_;
};

class PlaneReader {
 public:
  // So many values may be taken between two calls of `overran`.
  static constexpr std::size_t kSlack = 512;

  void clear();
  // False for a plane that is unsound, longer than `most`, or here already.
  [[nodiscard]] bool add(const Plane& plane, std::size_t most, Decompressor& decompressor);

  void skip(std::size_t count) { at_ += count; }
  std::uint32_t take() {
    const std::size_t at = at_++;
    return bytes_[0][at] | bytes_[1][at] << 8 | bytes_[2][at] << 16 | std::uint32_t{bytes_[3][at]} << 24;
  }
  // The next kSlack values, for a fraction of the cost of taking each. They last until the next call.
  const std::uint32_t* look_ahead();
  bool overran() const { return at_ > size_; }

 private:
  std::array<const std::uint8_t*, 4> bytes_{};
  std::size_t at_ = 0;
  std::size_t size_ = 0;
  std::array<std::string, 4> buffers_;
  std::array<std::uint32_t, kSlack> ahead_;
};

}  // namespace schedwhy::store
