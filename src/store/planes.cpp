#include "store/planes.hpp"

#include <algorithm>

namespace schedwhy::store {
namespace {

// This stands in for a plane that was left out. It is not const, so that it takes no room in the executable.
std::array<std::uint8_t, kMaxChunkEvents + PlaneReader::kWindow> zeros;

// The compiler turns this into vector shuffles.
void interleave(const std::uint8_t* __restrict a, const std::uint8_t* __restrict b,
                const std::uint8_t* __restrict c, const std::uint8_t* __restrict d,
                std::uint8_t* __restrict out) {
  for (std::size_t i = 0; i < PlaneReader::kWindow; ++i) {
    out[4 * i] = a[i];
    out[4 * i + 1] = b[i];
    out[4 * i + 2] = c[i];
    out[4 * i + 3] = d[i];
  }
}

}  // namespace

void PlaneWriter::clear() {
  planes_.clear();
  frames_.clear();
}

void PlaneWriter::add(std::uint32_t column, std::span<const std::uint32_t> values, Compressor& compressor) {
  std::uint32_t used_bits = 0;
  for (const std::uint32_t value : values) used_bits |= value;
  for (std::uint32_t byte = 0; byte < 4; ++byte) {
    const std::uint32_t shift = 8 * byte;
    if ((used_bits >> shift & 0xff) == 0) continue;
    plain_.resize(values.size());
    std::transform(values.begin(), values.end(), plain_.begin(),
                   [shift](std::uint32_t value) { return static_cast<char>(value >> shift); });
    planes_.push_back({column, byte, frames_.emplace_back(compressor.compress(plain_))});
  }
}

void PlaneReader::clear() {
  bytes_.fill(zeros.data());
  at_ = window_end_ = 0;
  size_ = kMaxChunkEvents;
}

void PlaneReader::fill_window() {
  interleave(bytes_[0] + at_, bytes_[1] + at_, bytes_[2] + at_, bytes_[3] + at_,
             reinterpret_cast<std::uint8_t*>(window_.data()));
  window_end_ = at_ + kWindow;
}

bool PlaneReader::add(const Plane& plane, std::size_t most, Decompressor& decompressor) {
  if (plane.byte >= bytes_.size() || bytes_[plane.byte] != zeros.data()) return false;
  std::string& buffer = buffers_[plane.byte];
  const std::optional<std::size_t> size = decompressor.decompress_into(plane.data, most, kWindow, buffer);
  if (!size) return false;
  size_ = std::min(size_, *size);
  bytes_[plane.byte] = reinterpret_cast<const std::uint8_t*>(buffer.data());
  return true;
}

}  // namespace schedwhy::store
