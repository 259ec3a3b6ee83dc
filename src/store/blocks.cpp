#include "store/blocks.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <bit>
#include <cstring>

#include "base/descriptor.hpp"

namespace schedwhy::store {
namespace {

static_assert(std::endian::native == std::endian::little, "the file is little-endian");

constexpr std::string_view kBlockMarker = "\xa7SWB";
constexpr std::size_t kKindAt = 4;
constexpr std::size_t kSizeAt = 8;
constexpr std::size_t kChecksumAt = 12;
constexpr std::size_t kHeaderChecksumAt = 20;

template <class T>
void append(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T load(std::string_view bytes, std::size_t at) {
  T value;
  std::memcpy(&value, bytes.data() + at, sizeof value);
  return value;
}

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::uint32_t header_checksum(std::string_view header) {
  return static_cast<std::uint32_t>(checksum(header.substr(0, kHeaderChecksumAt)));
}

}  // namespace

std::string file_header() {
  std::string header(kSignature);
  append(header, kFormatVersion);
  return header;
}

Result<> check_file_header(std::string_view first_bytes) {
  if (first_bytes.empty()) return Error{"is empty. Make a trace with: schedwhy record -- COMMAND"};
  if (!kSignature.starts_with(first_bytes.substr(0, kSignature.size()))) {
    if (first_bytes.substr(0, kFileHeaderSize).find("SCHEDWHY") != std::string_view::npos) {
      return Error{"is a trace that was altered as if it were text. Copy it again, as a binary file."};
    }
    return Error{"is not a schedwhy trace. Make one with: schedwhy record -- COMMAND"};
  }
  if (first_bytes.size() < kFileHeaderSize)
    return Error{"was cut short before its first event. Record again."};
  const auto version = load<std::uint32_t>(first_bytes, kSignature.size());
  if (version > kFormatVersion) {
    return Error{
        fmt::format("is from a newer version (format {}; this one reads up to {}). Upgrade schedwhy.",
                    version, kFormatVersion)};
  }
  return Ok{};
}

std::string make_block(BlockKind kind, std::string_view payload) {
  std::string block(kBlockMarker);
  append(block, kind);
  append(block, static_cast<std::uint32_t>(payload.size()));
  append(block, checksum(payload));
  append(block, header_checksum(block));
  return block.append(payload);
}

std::uint64_t checksum_of_block(std::string_view block) { return load<std::uint64_t>(block, kChecksumAt); }

Result<std::optional<BlockPlace>> BlockScanner::read_header(std::uint64_t offset) const {
  std::string header;
  TRY(read_at(fd_, offset, kBlockHeaderSize, header));
  if (header.size() != kBlockHeaderSize || !header.starts_with(kBlockMarker) ||
      load<std::uint32_t>(header, kHeaderChecksumAt) != header_checksum(header))
    return std::optional<BlockPlace>();
  return std::optional(BlockPlace{load<BlockKind>(header, kKindAt), offset + kBlockHeaderSize,
                                  load<std::uint32_t>(header, kSizeAt), false, checksum_of_block(header)});
}

Result<std::optional<BlockPlace>> BlockScanner::next(std::string& payload) {
  for (bool damage = false; offset_ + kBlockHeaderSize <= file_size_;) {
    std::optional<BlockPlace> place = TRY(read_header(offset_));
    if (place && place->size <= kMaxBlockSize && place->offset + place->size <= file_size_) {
      const std::uint64_t end = place->offset + place->size;
      TRY(read_at(fd_, place->offset, place->size, payload));
      if (checksum(payload) == place->checksum) {
        offset_ = end;
        place->after_damage = damage;
        return place;
      }
      // The index holds nothing that the events do not, so damage that stays inside it loses nothing.
      if (place->kind == BlockKind::index && TRY(read_header(end))) {
        offset_ = end;
        continue;
      }
      // Stop if the failed checksums cover more than twice the file. Only forged headers can claim the same
      // bytes again and again, to make the scan slow.
      wasted_bytes_ += place->size;
      if (wasted_bytes_ > 2 * file_size_) break;
    }
    // Do not skip ahead by the block's size, because bytes may be missing from its middle.
    TRY(seek_next_marker());
    damage = true;
  }
  return std::optional<BlockPlace>();
}

Result<> BlockScanner::seek_next_marker() {
  constexpr std::size_t kWindowSize = 1 << 16;
  for (++offset_; offset_ + kBlockHeaderSize <= file_size_;) {
    if (offset_ + kBlockMarker.size() > window_offset_ + window_.size()) {
      window_offset_ = offset_;
      TRY(read_at(fd_, offset_, kWindowSize, window_));
      if (window_.size() < kBlockHeaderSize) break;
    }
    const std::size_t found = window_.find(kBlockMarker, offset_ - window_offset_);
    if (found != std::string::npos) {
      offset_ = window_offset_ + found;
      return Ok{};
    }
    offset_ = window_offset_ + window_.size() - (kBlockMarker.size() - 1);
  }
  offset_ = file_size_;
  return Ok{};
}

}  // namespace schedwhy::store
