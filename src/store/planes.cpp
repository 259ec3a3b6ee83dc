#include "store/planes.hpp"

#include <algorithm>

namespace schedwhy::store {
namespace {

// Not const, so that it takes no room in the program's file.
std::array<std::uint8_t, kMaxChunkEvents + PlaneReader::kSlack> zeros;

}  // namespace

void split_into_planes(std::uint32_t column, const std::vector<std::uint32_t>& values, Compressor& compressor,
                       std::vector<Plane>& planes) {
  std::uint32_t used_bits = 0;
  for (const std::uint32_t value : values) used_bits |= value;
  std::string plane;
  for (std::uint32_t byte = 0; byte < 4; ++byte) {
    const std::uint32_t shift = 8 * byte;
    if ((used_bits >> shift & 0xff) == 0) continue;
    plane.resize(values.size());
    std::transform(values.begin(), values.end(), plane.begin(),
                   [shift](std::uint32_t value) { return static_cast<char>(value >> shift); });
    planes.push_back({column, byte, compressor.compress(plane)});
  }
}

void PlaneReader::clear() {
  bytes_.fill(zeros.data());
  at_ = 0;
  size_ = kMaxChunkEvents;
}

bool PlaneReader::add(const Plane& plane, std::size_t most, Decompressor& decompressor) {
  if (plane.byte >= bytes_.size() || bytes_[plane.byte] != zeros.data()) return false;
  std::string& buffer = buffers_[plane.byte];
  const std::optional<std::size_t> size = decompressor.decompress_into(plane.data, most, kSlack, buffer);
  if (!size) return false;
  size_ = std::min(size_, *size);
  bytes_[plane.byte] = reinterpret_cast<const std::uint8_t*>(buffer.data());
  return true;
}

}  // namespace schedwhy::store
